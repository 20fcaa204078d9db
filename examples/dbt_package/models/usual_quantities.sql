-- A feature of the shop's own. `history` ends at each query's cut, so it is true of past weeks as well as of today.
select
    query_id,
    product_key,
    median(quantity) as usual_quantity
from {{ ref('basketry', 'history') }}
where event_type = 'order'
group by all
