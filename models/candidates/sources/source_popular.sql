-- The products with the most orders of all time.
select
    snapshot_id,
    cast(null as int) as segment_key,
    product_key,
    popularity_score as score
from {{ ref('product_ranks') }}
where popularity_score > 0
