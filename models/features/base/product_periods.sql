{{ config(meta={'partition_by': 'product'}) }}
-- One row per product and period, of counts that add up. Here `case` is a third faster than `filter`.
{% set LATE_SHARE_OF_PERIOD = 0.3 %}
with events as (
    select
        *,
        event_type = 'order' as is_order,
        event_type = 'order' and not is_guest as is_known,
        -- How far this purchase moves its buyer's mean gap. Summed, these give the sum of all buyers' mean gaps.
        {{ basketry.divide('days_since_first', 'purchase_number - 1') }}
        - coalesce({{ basketry.divide('days_since_first - days_since_previous', 'purchase_number - 2') }}, 0)
            as mean_gap_change
    from {{ ref('period_events') }}
    where {{ basketry.in_key_partition('product_key') }}
)

select
    events.product_key,
    events.period,
    {% for name, condition in [
        ('orders', 'events.is_order'),
        ('clicks', "events.event_type = 'click'"),
        ('carts', "events.event_type = 'cart'"),
        ('returns', "events.event_type = 'return'"),
        ('late_events', 'settings.as_of_day - events.timestamp_ms / 86400000 < (events.period + '
            ~ LATE_SHARE_OF_PERIOD ~ ') * plan.period_days and settings.is_dated'),
        ('known_orders', 'events.is_known'),
        ('new_buyers', 'events.is_known and events.purchase_number = 1'),
        ('second_purchases', 'events.is_known and events.purchase_number = 2'),
        ('consecutive_purchases', 'events.orders_since_previous = 1'),
        ('returns_after_skip', 'events.orders_since_previous > 1')
    ] %}
        cast(count(case when {{ condition }} then 1 end) as int) as {{ name }},
    {% endfor %}
    sum(events.mean_gap_change) as mean_gap_change,
    cast(sum(events.order_size) as double) as order_size_sum,
    sum(case when events.is_order then events.quantity end) as units,
    avg(case when events.price > 0 then events.price end) as mean_price,
    min(events.user_day) as first_day,
    max(case when events.is_order then events.user_day end) as last_sale_day
from events
cross join {{ ref('settings') }} as settings
cross join {{ ref('plan') }} as plan
group by all
