{{ config(materialized='ephemeral') }}
-- The lines of the orders in which pairs are counted. A larger order is a restock, not a basket.
{% set MAX_BASKET_SIZE = 100 %}
{% set HALF_LIFE_PERIODS = 20 %}
select
    cast(user_key as bigint) * 1000000 + order_index as basket_key,
    user_key,
    product_key,
    order_size,
    position,
    period,
    -- Sharing a small, recent basket says more than sharing a large or an old one.
    {{ basketry.decay('period', HALF_LIFE_PERIODS) }} / sqrt(order_size) as weight
from {{ ref('period_events') }}
where event_type = 'order' and order_size <= {{ MAX_BASKET_SIZE }}
