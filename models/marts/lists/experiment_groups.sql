{{ config(materialized='view', schema=none) }}
-- One row per live user, cart or session. The control group gets best-sellers.
select
    query_id,
    task,
    user_id,
    order_id,
    session_id,
    is_control
from {{ ref('query_cuts') }}
where fold = 'live'
