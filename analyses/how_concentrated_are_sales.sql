-- How concentrated are sales? The Pareto curve by twentieths of the sold products, with their price and age.
with products as (
    select
        *,
        ntile(20) over (order by orders desc, product_id asc) as twentieth
    from {{ ref('product_features') }}
    where orders > 0
)

select
    5 * twentieth as percent_of_products,
    round(sum(sum(orders)) over (order by twentieth) / sum(sum(orders)) over (), 3) as share_of_purchases,
    round(median(cast(usual_price as double)), 2) as median_price,
    median(days_on_sale) as median_days_on_sale
from products
group by twentieth
order by twentieth
