-- The best-sellers of the last period.
select
    snapshot_id,
    cast(null as int) as segment_key,
    product_key,
    best_seller_score as score
from {{ ref('product_ranks') }}
where varied_rank is not null
