{{ config(meta={'partition_by': 'profile', 'tasks': ['cart']}) }}
-- One row per profile, recent order of the user's own and product in it.
{% set ORDER_COUNT = 40 %}
select
    query_id,
    orders_ago as basket_key,
    product_key,
    {{ basketry.cast_to_float('1 / sqrt(order_size)') }} as weight,
    {{ basketry.cast_to_float(basketry.decay('orders_ago', 10)) }} as recency
from {{ ref('past_purchases') }}
where orders_ago <= {{ ORDER_COUNT }} and order_size > 1
