-- The best-sellers of the user's age band or other segment.
select
    snapshot_id,
    segment_key,
    product_key,
    share as score
from {{ ref('segment_sales') }}
