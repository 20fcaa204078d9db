{{ config(tags='evidence') }}
-- One row per task, outcome and candidate source: the share of test labels that it finds, and that only it finds. The
-- source `all` is their union, which no ranker can exceed.
{% set sources = var('shared_sources') + var('profile_sources') + var('pair_sources') | list %}
with found as (
    select
        queries.task,
        queries.profile_id,
        labels.outcome,
        labels.is_repeat,
        candidates.*
    from {{ ref('labels') }} as labels
    inner join {{ ref('held_out_queries') }} as queries on labels.query_id = queries.query_id
    left join {{ ref('candidates') }} as candidates
        on labels.query_id = candidates.query_id and labels.product_key = candidates.product_key
    where queries.fold = 'test'
),

custom_sources as (
    select distinct source from {{ source('fitted', 'custom_candidates') }}
),

sources as (
    select task, source, quota from {{ ref('source_quotas') }} where source != 'custom'
    union all
    select quotas.task, custom_sources.source, quotas.quota
    from {{ ref('source_quotas') }} as quotas
    cross join custom_sources
    where quotas.source = 'custom'
    union all
    select task, 'all' as source, candidate_budget as quota from {{ ref('task_plans') }}
),

flagged as (
    select
        sources.*,
        found.outcome,
        found.is_repeat,
        found.votes,
        cast(case sources.source
            {% for name in sources %}
                when '{{ name }}' then found.{{ name }}_rank
            {% endfor %}
            when 'all' then found.votes
            else custom.source_rank
        end is not null as int) as is_found
    from found
    inner join sources on found.task = sources.task
    left join {{ ref('profile_candidates') }} as custom
        on
            found.profile_id = custom.query_id
            and found.product_key = custom.product_key
            and sources.source = custom.custom_source
            and sources.quota >= custom.source_rank
)

select
    outcome,
    source,
    quota,
    count(*) as labels,
    avg(is_found) as recall,
    avg(case when votes = 1 then is_found else 0 end) as unique_recall,
    avg(is_found) filter (where not is_repeat) as new_product_recall,
    task
from flagged
group by all
