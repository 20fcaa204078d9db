{{ config(meta={'group': 'product'}) }}
-- One row per snapshot and product: how much it sells, how it is rebought, and its trend and price. The small
-- constants are priors, which keep the rates of rare products moderate.
select
    snapshot_id,
    product_key,
    orders,
    new_buyers as buyers,
    orders_1 as sales_last_period,
    orders_4 as sales_last_4_periods,
    orders_13 as sales_last_13_periods,
    days_since_last_sale,
    days_on_sale,
    usual_price,
    {% for name, value in [
        ('fast_sales_share', basketry.divide('orders_fast', 'sum(orders_fast) over by_snapshot')),
        ('slow_sales_share', basketry.divide('orders_slow', 'sum(orders_slow) over by_snapshot')),
        ('new_buyer_share', basketry.divide('new_buyers_fast', 'sum(new_buyers_fast) over by_snapshot')),
        ('slow_new_buyer_share', basketry.divide('new_buyers_slow', 'sum(new_buyers_slow) over by_snapshot')),
        ('reorder_rate', '1 - ' ~ basketry.divide('new_buyers', 'known_orders')),
        ('one_time_buyer_share', '1 - ' ~ basketry.divide('second_purchases', 'new_buyers')),
        ('repurchases_per_buyer_period', '(known_orders - new_buyers + 0.5e0) / (buyer_periods + 20)'),
        ('next_order_rate', basketry.divide('consecutive_purchases', 'known_orders')),
        ('return_after_skip_rate', basketry.divide('returns_after_skip', 'known_orders - consecutive_purchases')),
        ('mean_gap_days', basketry.divide('mean_gap_sum', 'second_purchases')),
        ('mean_order_size', basketry.divide('order_size_sum', 'orders')),
        ('mean_quantity', basketry.divide('units', 'orders')),
        ('trend', '(orders_1 + 1) / (orders_4 / 4 + 1)'),
        ('fast_over_slow_sales', '(orders_fast + 0.5e0) / (orders_slow + 2)'),
        ('slow_over_all_sales', '(orders_slow + 1) / (orders + 3)'),
        ('late_share',
            'case when days_on_sale is not null then '
            ~ '(late_events_1 + 0.6e0) / (orders_1 + clicks_1 + carts_1 + 2) end'),
        ('discount', '1 - ' ~ basketry.divide('latest_price', 'usual_price'))
    ] %}
        {{ basketry.cast_to_float(value) }} as {{ name }}{{ ',' if not loop.last }}
    {% endfor %}
from {{ ref('product_totals') }}
window by_snapshot as (partition by snapshot_id)
