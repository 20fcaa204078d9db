-- The products, new ones among them, whose last period most outsold their last four.
select
    snapshot_id,
    cast(null as int) as segment_key,
    product_key,
    (orders_1 - orders_4 / 4) / sqrt(orders_4 / 4 + 1) as score
from {{ ref('product_totals') }}
where orders_1 > 1 and orders_1 * 4 > orders_4
