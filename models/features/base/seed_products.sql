{{ config(meta={'partition_by': 'query'}) }}
-- One row per query and seed product, with its weights: the latest events of the cart or session, or else the
-- products that the task declares in their place. Tables of pairs are looked up from those that are `is_paired`.
-- depends_on: {{ ref('scored_queries') }} {{ ref('repurchase_seeds') }} {{ ref('last_order_seeds') }}
with seeds as (
    select
        query_id,
        product_key,
        event_type,
        steps_ago,
        position,
        seconds_ago,
        dwell_seconds
    from {{ ref('cart_events') }}
    where {{ basketry.in_query_partition('query_id') }}
    {% for task, declared in basketry.get_task_declarations().items() if 'seeds' in declared %}
        union all
        select
            queries.query_id,
            seeds.product_key,
            'order' as event_type,
            seeds.steps_ago,
            cast(count(*) over (partition by queries.query_id) - seeds.steps_ago as int) as position,
            null as seconds_ago,
            null as dwell_seconds
        from {{ ref('scored_queries') }} as queries
        inner join {{ ref(declared.seeds) }} as seeds on queries.profile_id = seeds.query_id
        where queries.task = '{{ task }}' and {{ basketry.in_profile_partition('seeds.query_id') }}
    {% endfor %}
),

latest as (
    select
        *,
        count(*) over (partition by query_id) as size,
        steps_ago = min(steps_ago) over (partition by query_id, product_key) as is_latest_occurrence
    from seeds
    where steps_ago < (select max(size) from {{ ref('step_weights') }})
)

select
    latest.query_id,
    queries.profile_id,
    queries.snapshot_id,
    queries.group_snapshot_id,
    latest.product_key,
    latest.position,
    latest.seconds_ago,
    latest.dwell_seconds,
    case when latest.is_latest_occurrence then 1 end as is_latest,
    latest.steps_ago < tasks.seed_count as is_paired,
    tasks.basket_kind,
    tasks.neighbour_count,
    weights.*
from latest
inner join {{ ref('queries') }} as queries on latest.query_id = queries.query_id
inner join {{ ref('task_plans') }} as tasks on queries.task = tasks.task
inner join {{ ref('step_weights') }} as weights
    on latest.size = weights.size and latest.event_type = weights.event_type and latest.steps_ago = weights.steps_ago
