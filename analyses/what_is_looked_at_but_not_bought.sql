-- What is looked at but not bought? Of the hundred most clicked products, those that convert worst. Needs clicks.
with most_clicked as (
    select *
    from {{ ref('product_features') }}
    where click_share > 0
    order by click_share desc, product_id asc
    limit 100
)

select
    name,
    round(click_share, 4) as click_share,
    round(click_to_cart_rate, 3) as click_to_cart_rate,
    round(click_to_order_rate, 3) as click_to_order_rate,
    median_price
from most_clicked
order by most_clicked.click_to_order_rate asc, product_id asc
limit 25
