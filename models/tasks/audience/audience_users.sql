-- One row per window and user with a purchase before its cutoff. Every other column is a feature.
{% set LAUNCH_DAYS = 28 %}
with purchases as (
    select
        history.*,
        products.buyer_count,
        -- A product that sold in the data's first days was probably launched before them.
        products.days_on_sale - history.days_ago <= {{ LAUNCH_DAYS }}
        and products.days_on_sale < windows.history_days - {{ LAUNCH_DAYS }} as is_early,
        case when history.price > 0 then ln(history.price) end as log_price
    from {{ ref('audience_history') }} as history
    inner join {{ ref('audience_windows') }} as windows on history.window_id = windows.window_id
    left join {{ ref('audience_product_stats') }} as products
        on history.window_id = products.window_id and history.product_key = products.product_key
)

select
    window_id,
    user_key,
    {% for name, value in [
        ('product_count', 'count(case when is_first then 1 end)'),
        ('purchases_14', 'sum(' ~ basketry.decay('days_ago', 14) ~ ')'),
        ('purchases_90', 'sum(weight)'),
        ('orders_90', 'sum(weight / order_size)'),
        ('order_breadth', 'sum(weight / sqrt(order_size))'),
        ('first_purchases', 'sum(case when is_first then weight else 0 end)'),
        ('early_purchases', 'sum(case when is_early then weight else 0 end)'),
        ('early_share', '(sum(case when is_early then weight else 0 end) + 0.5e0) / (sum(weight) + 5)'),
        ('niche_purchases', 'sum(weight / coalesce(buyer_count, 1))'),
        ('niche_share', 'sum(weight / coalesce(buyer_count, 1)) / (sum(weight) + 5)'),
        ('mean_order_size', 'count(*) / sum(1 / order_size)'),
        ('days_since_last_order', 'min(days_ago)'),
        ('order_rate', 'sum(1 / order_size) / (max(days_ago) + 30)'),
        ('missed_orders', 'min(days_ago) * sum(1 / order_size) / (max(days_ago) + 30)'),
        ('mean_quantity', 'avg(quantity)'),
        ('mean_log_price', 'avg(log_price)'),
        ('log_price_deviation', 'stddev_pop(log_price)')
    ] %}
        {{ basketry.cast_to_float(value) }} as {{ name }}{{ ',' if not loop.last }}
    {% endfor %}
from purchases
group by all
