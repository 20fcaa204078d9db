{{ config(materialized='ephemeral') }}
-- The rest of the order.
select
    query_id,
    'order' as outcome,
    product_key
from {{ ref('cart_steps') }}
where not is_visible
