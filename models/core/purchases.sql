{{ config(meta={'partition_by': 'user'}) }}
-- One row per order and product. Every column looks at that order or backwards, so any cutoff can use it.
with user_orders as (
    select *
    from {{ ref('orders') }}
    where {{ basketry.in_key_partition('user_key') }}
),

lines as (
    select
        events.user_key,
        user_orders.order_index,
        user_orders.day,
        events.product_key,
        max(events.timestamp_ms) as timestamp_ms,
        min(events.session_id) as session_id,
        min(events.position) as position,
        {{ basketry.cast_to_float('sum(events.quantity)') }} as quantity,
        {{ basketry.cast_to_float('avg(events.price)') }} as price
    from {{ ref('keyed_events') }} as events
    inner join user_orders
        on
            events.user_key = user_orders.user_key
            and events.order_day = user_orders.order_day
            and events.order_name = user_orders.order_name
    where events.event_type = 'order' and {{ basketry.in_key_partition('events.user_key') }}
    group by all
),

sizes as (
    select
        user_key,
        order_index,
        cast(count(*) as int) as order_size
    from lines
    group by all
),

repurchases as (
    select
        *,
        cast(row_number() over by_product as int) as purchase_number,
        order_index - lag(order_index) over by_product as orders_since_previous,
        day - lag(day) over by_product as days_since_previous,
        day - first_value(day) over by_product as days_since_first
    from lines
    window by_product as (partition by user_key, product_key order by order_index)
)

select
    repurchases.*,
    user_orders.is_guest,
    user_orders.period,
    user_orders.gap_days,
    user_orders.weekday,
    user_orders.hour,
    user_orders.channel,
    sizes.order_size
from repurchases
inner join sizes on repurchases.user_key = sizes.user_key and repurchases.order_index = sizes.order_index
inner join user_orders
    on repurchases.user_key = user_orders.user_key and repurchases.order_index = user_orders.order_index
