{{ config(materialized='view') }}
-- One row per live or test query, ranked list and product that its published strategy scores. The rules multiply
-- `weight`: a ranker's probability, or the value that score_tiers squeezed into an SQL strategy's tier.
with scored as (
    select
        query_id,
        substr(list, length('pool:') + 1) as list,
        product_key,
        score,
        probability,
        0 as tier,
        1 / (1 + exp(-cast(score as double))) as weight
    from {{ source('results', 'scores') }}
    where list like 'pool:%' and {{ basketry.in_query_partition('query_id') }}
    union all
    select
        scores.query_id,
        scores.list,
        scores.product_key,
        scores.score,
        cast(null as float) as probability,
        floor(scores.score) as tier,
        {{ basketry.divide('scores.score - floor(scores.score)', 'floor(scores.score) + 1 - scores.score') }} as weight
    from {{ ref('strategy_scores') }} as scores
    inner join {{ ref('queries') }} as queries on scores.query_id = queries.query_id
    inner join {{ ref('published_strategies') }} as published
        on queries.task = published.task and scores.list = published.list and scores.strategy = published.strategy
)

select
    scored.*,
    queries.task,
    queries.fold,
    queries.profile_id,
    queries.snapshot_id
from scored
inner join {{ ref('query_index') }} as queries on scored.query_id = queries.query_id
left join {{ ref('label_counts') }} as label_counts
    on scored.query_id = label_counts.query_id and scored.list = label_counts.list
where queries.fold = 'live' and not queries.is_control or queries.fold = 'test' and label_counts.query_id is not null
