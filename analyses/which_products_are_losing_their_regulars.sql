-- Which products are losing their regulars to a neighbour on the shelf? A regular has bought the product three times,
-- and has left it after three orders without it, if the category has been bought since. Needs categories.
select
    product_id,
    name,
    category,
    count(*) as regulars,
    count(*) filter (where orders_since_last >= 3 and orders_from_product_to_category > 0) as regulars_lost
from {{ ref('user_product_features') }}
where times_ordered >= 3
group by all
having regulars_lost > 0
order by regulars_lost desc, product_id asc
limit 25
