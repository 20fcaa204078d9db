-- How do buyers differ? Percentiles of their units, recency, order size and price paid, and of the entropy of their
-- purchases over categories: 0 is one category, 0.7 an even spread over two, and 2.3 over ten.
with categories as (
    select
        purchases.user_key,
        count(*) as purchase_count,
        sum(purchases.quantity) as units,
        min(purchases.days_ago) as days_ago,
        sum(1 / purchases.order_size) as order_count,
        avg(purchases.price) as mean_price
    from {{ ref('population') }} as purchases
    inner join {{ ref('catalogue') }} as catalogue on purchases.product_key = catalogue.product_key
    where purchases.snapshot_id = 0 and purchases.event_type = 'order' and not purchases.is_guest
    group by purchases.user_key, catalogue.category
),

users as (
    select
        sum(units) as units,
        min(days_ago) as days_since_last_order,
        sum(purchase_count) / sum(order_count) as order_size,
        sum(purchase_count * mean_price) / sum(purchase_count) as mean_price,
        ln(sum(purchase_count)) - sum(purchase_count * ln(purchase_count)) / sum(purchase_count) as category_entropy
    from categories
    group by user_key
)

{% for percentile in [10, 25, 50, 75, 90] %}
    select
        {{ percentile }} as percentile,
        round(quantile_cont(columns('.*'), {{ percentile / 100 }}), 2)
    from users
    {{ 'union all' if not loop.last }}
{% endfor %}
