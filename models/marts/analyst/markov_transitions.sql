-- One row per product and each of those most often added to the cart straight after it, as of today.
select
    {{ basketry.select_pair_names('next') }},
    pairs.transitions,
    pairs.buyer_count,
    pairs.probability
from {{ ref('product_transitions') }} as pairs
inner join {{ ref('catalogue') }} as products on pairs.product_key = products.product_key
inner join {{ ref('catalogue') }} as others on pairs.other_key = others.product_key
where pairs.snapshot_id = 0 and pairs.buyer_count >= {{ basketry.get_min_buyer_count() }}
