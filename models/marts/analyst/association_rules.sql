-- One row per rule "product, so other" with a lift above 1 and enough distinct buyers, as of today.
select
    {{ basketry.select_pair_names('other') }},
    pairs.baskets,
    pairs.buyer_count,
    pairs.support,
    pairs.confidence,
    pairs.lift
from {{ ref('rule_measures') }} as pairs
inner join {{ ref('catalogue') }} as products on pairs.product_key = products.product_key
inner join {{ ref('catalogue') }} as others on pairs.other_key = others.product_key
where pairs.snapshot_id = 0 and pairs.buyer_count is not null
