-- The products with the most recent clicks and adds to the cart.
select
    snapshot_id,
    cast(null as int) as segment_key,
    product_key,
    clicks_fast + 3 * carts_fast as score
from {{ ref('product_totals') }}
where clicks_1 + carts_1 > 0
