{{ config(materialized='ephemeral') }}
-- One row per published query that is addressed to someone. A guest counts once for each session or cart.
select
    query_id,
    task,
    user_key,
    coalesce(user_id, session_id, order_id) as recipient_id
from {{ ref('query_cuts') }}
where fold = 'live' and coalesce(user_id, session_id, order_id) is not null
