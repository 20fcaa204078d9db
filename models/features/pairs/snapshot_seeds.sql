-- One row per snapshot and product that pairs are looked up from. Today, that can be any product.
select distinct
    snapshot_id,
    product_key
from {{ ref('seed_products') }}
where is_paired and snapshot_id > 0
union all
select
    0 as snapshot_id,
    product_key
from {{ ref('catalogue') }}
