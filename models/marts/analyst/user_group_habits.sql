{{ config(schema='internal') }}
-- One row per user and category or department that they have bought from, as of today. It is grouped by user_id, so
-- that a filter on one user reaches the events.
with group_orders as (
    select distinct
        profiles.user_id,
        profiles.user_key,
        memberships.group_key,
        events.order_index,
        events.user_day
    from {{ ref('period_events') }} as events
    inner join {{ ref('profiles') }} as profiles on profiles.snapshot_id = 0 and events.user_key = profiles.user_key
    inner join {{ ref('product_groups') }} as memberships on events.product_key = memberships.product_key
    where events.event_type = 'order' and memberships.slot in ('category', 'department')
)

select
    user_id,
    user_key,
    group_key,
    count(*) as orders_with,
    max(order_index) as last_order_index,
    max(user_day) as last_day,
    {{ basketry.divide('max(user_day) - min(user_day)', 'count(*) - 1') }} as mean_gap_days
from group_orders
group by all
