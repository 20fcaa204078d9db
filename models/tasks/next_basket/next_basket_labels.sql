{{ config(materialized='ephemeral') }}
-- The products of the order that is asked about.
select
    queries.query_id,
    'order' as outcome,
    purchases.product_key
from {{ ref('query_cuts') }} as queries
inner join {{ ref('purchases') }} as purchases
    on queries.user_key = purchases.user_key and queries.order_index = purchases.order_index
where queries.task = 'next_basket'
