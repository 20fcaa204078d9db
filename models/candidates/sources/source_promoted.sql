-- The products whose planned promotions are expected to sell the most.
select
    snapshot_id,
    cast(null as int) as segment_key,
    product_key,
    planned_demand as score
from {{ ref('product_promotions') }}
where planned_demand > 0
