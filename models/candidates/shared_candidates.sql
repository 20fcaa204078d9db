-- One row per source, snapshot, segment and eligible product that it proposes to all its users. A source that is the
-- same for every segment has a null segment_key.
with proposed as (
    {% for source in var('shared_sources') %}
        select
            '{{ source }}' as source,
            snapshot_id,
            segment_key,
            product_key,
            {{ basketry.cast_to_float('score') }} as score
        from {{ ref('source_' ~ source) }}
        {{ 'union all' if not loop.last }}
    {% endfor %}
),

quotas as (
    select
        source,
        max(quota) as quota
    from {{ ref('source_quotas') }}
    group by all
)

select
    proposed.source,
    proposed.snapshot_id,
    proposed.segment_key,
    proposed.product_key,
    cast(row_number() over (
        partition by proposed.source, proposed.snapshot_id, proposed.segment_key
        order by proposed.score desc, proposed.product_key asc
    ) as int) as source_rank
from proposed
inner join quotas on proposed.source = quotas.source
left join {{ ref('ineligible_products') }} as ineligible
    on proposed.snapshot_id = ineligible.snapshot_id and proposed.product_key = ineligible.product_key
where ineligible.product_key is null
qualify source_rank <= quotas.quota
