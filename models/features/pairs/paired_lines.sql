-- The basket lines that can be in a frequent pair. Pairing is quadratic, so the others are pruned first.
select
    lines.basket_key,
    lines.user_key,
    lines.product_key,
    lines.period,
    {{ basketry.cast_to_float('lines.weight') }} as weight
from {{ ref('basket_lines') }} as lines
inner join {{ ref('basket_counts') }} as counts on counts.snapshot_id = 0 and lines.product_key = counts.product_key
cross join {{ ref('plan') }} as plan
where counts.baskets >= plan.min_pair_baskets and lines.order_size > 1
