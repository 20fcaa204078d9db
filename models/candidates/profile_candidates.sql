{{ config(meta={'partition_by': 'profile'}) }}
-- One row per source, profile and product that it proposes. The business rules apply before the quota.
{% for name in var('profile_sources') + ['custom'] %}
    {% set quota %}(select max(quota) from {{ ref('source_quotas') }} where source = '{{ name }}'){% endset %}
    select
        '{{ name }}' as source,
        proposed.query_id,
        proposed.product_key,
        cast(row_number() over (
            partition by proposed.query_id{{ ', proposed.source' if name == 'custom' }}
            order by {{ basketry.cast_to_float('proposed.score') }} desc, proposed.product_key asc
        ) as int) as source_rank,
        {{ 'proposed.source' if name == 'custom' else 'cast(null as string)' }} as custom_source
    from {{ source('fitted', 'custom_candidates') if name == 'custom' else ref('source_' ~ name) }} as proposed
    inner join {{ ref('queries') }} as queries on proposed.query_id = queries.query_id
    left join {{ ref('ineligible_products') }} as ineligible
        on queries.snapshot_id = ineligible.snapshot_id and proposed.product_key = ineligible.product_key
    left join {{ ref('user_exclusions') }} as excluded
        on proposed.query_id = excluded.query_id and proposed.product_key = excluded.product_key
    where {{ quota }} > 0 and ineligible.product_key is null and excluded.product_key is null
    qualify source_rank <= {{ quota }}
    {{ 'union all' if not loop.last }}
{% endfor %}
