{{ config(meta={'group': 'user'}) }}
-- One row per profile: the user's orders before the cutoff.
{% set RECENT_ORDERS = 3 %}
with past_orders as (
    select
        query_id,
        orders_ago,
        days_ago,
        gap_days,
        order_size,
        count(orders_since_previous) as reorders,
        sum(quantity) as units,
        sum(quantity * price) as spend,
        sum(case when price > 0 then ln(price) end) as log_price_sum,
        count(case when price > 0 then 1 end) as priced_lines
    from {{ ref('past_purchases') }}
    group by all
),

totals as (
    select
        query_id,
        count(*) as orders,
        sum(order_size) as lines,
        sum(reorders) as reorders,
        avg(gap_days) as mean_days_between_orders,
        stddev_samp(gap_days) as deviation_days_between_orders,
        min(days_ago) as days_since_last_order,
        max(days_ago) as days_since_first_order,
        max(order_size) filter (where orders_ago = 1) as last_order_size,
        max(gap_days) filter (where orders_ago = 1) as last_gap_days,
        count(*) filter (where reorders = 0) - 1 as orders_without_reorder,
        sum(reorders) filter (where orders_ago <= {{ RECENT_ORDERS }})
        / sum(order_size) filter (where orders_ago <= {{ RECENT_ORDERS }}) as recent_reorder_rate,
        avg(order_size) filter (where orders_ago <= {{ RECENT_ORDERS }}) as recent_order_size,
        count(*) filter (where coalesce(gap_days, 1) > 0 and days_ago <= 90) as active_days_90,
        sum(case when days_ago <= 90 then units else 0 end) as units_90_days,
        sum({{ basketry.decay('days_ago', 28) }}) as orders_decayed_28_days,
        sum(order_size * coalesce({{ basketry.decay('days_ago', 60) }}, {{ basketry.decay('orders_ago - 1', 6) }}))
            as decayed_lines,
        {% for days in [30, 150] %}
            sum(least(coalesce(gap_days / 7, 1), 1) * {{ basketry.decay('days_ago', days) }})
                as weeks_decayed_{{ days }}_days,
        {% endfor %}
        avg(spend) as mean_spend,
        exp(sum(log_price_sum) / nullif(sum(priced_lines), 0)) as typical_price_paid
    from past_orders
    group by all
)

select
    queries.query_id,
    queries.age,
    queries.order_count,
    cast(coalesce(totals.lines - totals.reorders, 0) as int) as distinct_products,
    totals.days_since_last_order,
    totals.days_since_first_order,
    totals.last_order_size,
    totals.last_gap_days,
    {% for name, value in [
        ('mean_cart_size', 'totals.lines / totals.orders'),
        ('reorder_rate', 'totals.reorders / totals.lines'),
        ('no_reorder_rate', basketry.divide('totals.orders_without_reorder', 'totals.orders - 1')),
        ('visit_due_ratio', basketry.divide('totals.days_since_last_order', 'totals.mean_days_between_orders')),
        ('deviation_days_between_orders', 'round(totals.deviation_days_between_orders, 4)')
    ] %}
        {{ basketry.cast_to_float(value) }} as {{ name }},
    {% endfor %}
    {% for name in [
        'mean_days_between_orders', 'recent_reorder_rate', 'recent_order_size', 'active_days_90', 'units_90_days',
        'orders_decayed_28_days', 'decayed_lines', 'mean_spend', 'typical_price_paid', 'weeks_decayed_30_days',
        'weeks_decayed_150_days'
    ] %}
        {{ basketry.cast_to_float('totals.' ~ name) }} as {{ name }}{{ ',' if not loop.last }}
    {% endfor %}
from {{ ref('queries') }} as queries
left join totals on queries.query_id = totals.query_id
