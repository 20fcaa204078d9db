{{ config(meta={'group': 'browsing'}) }}
-- One row per snapshot and product that was clicked or added to a cart.
select
    snapshot_id,
    product_key,
    clicks,
    clicks_1 as clicks_last_period,
    carts_1 as carts_last_period,
    {% for name, value in [
        ('click_share', basketry.divide('clicks', 'sum(clicks) over by_snapshot')),
        ('fast_click_share', basketry.divide('clicks_fast', 'sum(clicks_fast) over by_snapshot')),
        ('fast_cart_share', basketry.divide('carts_fast', 'sum(carts_fast) over by_snapshot')),
        ('click_trend', '(clicks_fast + 0.5e0) / (clicks_slow + 2)'),
        ('click_to_cart_rate', 'carts_slow / (clicks_slow + 10)'),
        ('click_to_order_rate', 'orders_slow / (clicks_slow + 10)'),
        ('cart_to_order_rate', 'orders_slow / (carts_slow + 3)')
    ] %}
        {{ basketry.cast_to_float(value) }} as {{ name }}{{ ',' if not loop.last }}
    {% endfor %}
from {{ ref('product_totals') }}
where clicks + carts > 0
window by_snapshot as (partition by snapshot_id)
