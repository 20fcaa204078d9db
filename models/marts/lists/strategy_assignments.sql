{{ config(materialized='view') }}
-- One row per ranked list that SQL makes: for a held-out query one for every SQL strategy, and for a live query the
-- published one, unless a ranker makes it. `scorer` names the declaration whose tiers score it.
{% set MAX_COLD_START_ORDERS = 3 %}
with assigned as (
    select
        queries.query_id,
        strategies.list,
        strategies.strategy
    from {{ ref('queries') }} as queries
    inner join {{ ref('label_counts') }} as label_counts on queries.query_id = label_counts.query_id
    inner join {{ ref('evaluated_strategies') }} as strategies
        on queries.task = strategies.task and label_counts.list = strategies.list
    union all
    select
        queries.query_id,
        published.list,
        case when queries.is_control then 'best_sellers' else published.strategy end as strategy
    from {{ ref('query_index') }} as queries
    inner join {{ ref('published_strategies') }} as published on queries.task = published.task
    where queries.fold = 'live' and {{ basketry.in_query_partition('queries.query_id') }}
)

select
    assigned.*,
    queries.task,
    queries.profile_id,
    queries.snapshot_id,
    lists.scope,
    lists.is_varied,
    case when assigned.strategy = 'gated_ensemble' then 'cold_start' else assigned.strategy end as scorer
from assigned
inner join {{ ref('queries') }} as queries on assigned.query_id = queries.query_id
inner join {{ ref('lists') }} as lists on queries.task = lists.task and assigned.list = lists.list
where
    not lists.is_set
    and (
        assigned.strategy in (
            {% for name in var('strategies') %}
                '{{ name }}'{{ ',' if not loop.last }}
            {% endfor %}
        )
        or assigned.strategy = 'gated_ensemble' and queries.order_count <= {{ MAX_COLD_START_ORDERS }}
    )
