-- Which products do the lists favour? Each one's share of the first five places, against its share of recent sales.
with places as (
    select
        product_id,
        count(*) as lists,
        count(*) / sum(count(*)) over () as place_share
    from {{ ref('recommendations') }}
    where list in ('top', 'click') and rank <= 5
    group by product_id
)

select
    products.name,
    places.lists,
    round(places.place_share, 4) as place_share,
    round(products.fast_sales_share, 4) as sales_share
from places
inner join {{ ref('product_features') }} as products on places.product_id = products.product_id
order by places.lists desc, places.product_id asc
limit 25
