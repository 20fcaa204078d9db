{{ config(meta={'partition_by': 'query', 'grain': ['query_id', 'product_key'], 'group': 'sources'}) }}
-- One row per query and product that some source proposes, with its rank in each source that does.
{% set sources = var('shared_sources') + var('profile_sources') + ['custom'] + var('pair_sources') | list %}
with source_numbers (source, source_number) as (
    {% set rows = [] %}
    {% for name in sources %}{% do rows.append([name, loop.index]) %}{% endfor %}
    {{ basketry.format_values(rows) }}
),

-- Partitions never span two tasks, but the quotas are joined on the task all the same.
quotas as (
    select
        quotas.*,
        cast(source_numbers.source_number as tinyint) as source_number
    from {{ ref('source_quotas') }} as quotas
    inner join source_numbers on quotas.source = source_numbers.source
),

proposed as (
    select
        queries.query_id,
        shared.product_key,
        quotas.source_number,
        shared.source_rank
    from {{ ref('shared_candidates') }} as shared
    inner join quotas on shared.source = quotas.source and shared.source_rank <= quotas.quota
    inner join {{ ref('scored_queries') }} as queries
        on quotas.task = queries.task and shared.snapshot_id = queries.snapshot_id
    where shared.segment_key is null or shared.segment_key = queries.segment_key
    union all
    select
        queries.query_id,
        personal.product_key,
        quotas.source_number,
        personal.source_rank
    from {{ ref('profile_candidates') }} as personal
    inner join {{ ref('scored_queries') }} as queries on personal.query_id = queries.profile_id
    inner join quotas on queries.task = quotas.task and personal.source = quotas.source
    where personal.source_rank <= quotas.quota and {{ basketry.in_profile_partition('personal.query_id') }}
    {% for name, column in var('pair_sources').items() %}
        {% set model_name, score = column.split('.') %}
        union all
        select
            scores.query_id,
            scores.product_key,
            quotas.source_number,
            row_number() over (partition by scores.query_id order by scores.{{ score }} desc, scores.product_key asc)
                as source_rank
        from {{ ref(model_name) }} as scores
        inner join {{ ref('scored_queries') }} as queries on scores.query_id = queries.query_id
        inner join quotas on queries.task = quotas.task and quotas.source = '{{ name }}'
        left join {{ ref('ineligible_products') }} as ineligible
            on queries.snapshot_id = ineligible.snapshot_id and scores.product_key = ineligible.product_key
        left join {{ ref('query_exclusions') }} as excluded
            on scores.query_id = excluded.query_id and scores.product_key = excluded.product_key
        where ineligible.product_key is null and excluded.product_key is null
        qualify source_rank <= quotas.quota
    {% endfor %}
    union all
    select query_id, product_key, null as source_number, null as source_rank
    from {{ ref('campaign_candidates') }}
    where {{ basketry.in_query_partition('query_id') }}
),

merged as (
    select
        query_id,
        product_key,
        {% for name in sources %}
            min(case when source_number = {{ loop.index }} then cast(source_rank as smallint) end) as {{ name }}_rank,
        {% endfor %}
        cast(nullif(count(source_number), 0) as tinyint) as votes
    from proposed
    group by all
)

select merged.*
from merged
left join {{ ref('query_exclusions') }} as excluded
    on merged.query_id = excluded.query_id and merged.product_key = excluded.product_key
where excluded.product_key is null
