{{ config(meta={'partition_by': 'profile', 'tasks': ['next_basket']}) }}
-- The seed products of a profile whose last order stands in for a cart.
select
    query_id,
    product_key,
    cast(row_number() over (partition by query_id order by coalesce(position, 0) desc, product_key asc) - 1 as int)
        as steps_ago
from {{ ref('past_purchases') }}
where orders_ago = 1
