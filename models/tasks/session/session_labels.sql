{{ config(materialized='ephemeral') }}
-- The next click, and every later add to the cart and order of the period.
select
    query_id,
    event_type as outcome,
    product_key
from {{ ref('session_steps') }}
where not is_visible
qualify event_type != 'click' or step = min(step) over (partition by query_id, event_type)
