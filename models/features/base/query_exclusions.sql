{{ config(meta={'partition_by': 'query'}) }}
-- One row per query and product that must not be suggested: its user's exclusions, and what its cart holds.
select
    queries.query_id,
    excluded.product_key
from {{ ref('queries') }} as queries
inner join {{ ref('user_exclusions') }} as excluded on queries.profile_id = excluded.query_id
union
select
    queries.query_id,
    events.product_key
from {{ ref('queries') }} as queries
inner join {{ ref('task_plans') }} as tasks on queries.task = tasks.task
inner join {{ ref('cart_events') }} as events on queries.query_id = events.query_id
where tasks.excludes_cart
