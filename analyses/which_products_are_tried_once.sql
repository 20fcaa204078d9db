-- Which products are tried once and dropped, more often than the rest of their category?
with products as (
    select
        *,
        sum(one_time_buyer_share * buyers) over (partition by category) / sum(buyers) over (partition by category)
            as category_one_time_buyer_share
    from {{ ref('product_features') }}
    -- A new product's buyers haven't had the time to come back.
    where buyers > 0 and coalesce(days_on_sale, 60) >= 60
)

select
    name,
    category,
    buyers,
    round(one_time_buyer_share, 2) as one_time_buyer_share,
    round(category_one_time_buyer_share, 2) as category_one_time_buyer_share,
    round(return_rate, 3) as return_rate
from products
where buyers >= 20 and products.one_time_buyer_share > products.category_one_time_buyer_share
order by products.one_time_buyer_share - products.category_one_time_buyer_share desc, product_id asc
limit 25
