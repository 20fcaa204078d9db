{{ config(materialized='view', schema=none) }}
-- The user's own events before each query's snapshot: purchases (orders_ago from 1), and clicks, adds to the cart and
-- returns (orders_ago null). The open cart or session is in cart_events.
select
    queries.query_id,
    queries.snapshot_id,
    timeline.product_key,
    timeline.event_type,
    queries.order_count + 1 - timeline.order_index as orders_ago,
    queries.day - timeline.day as days_ago,
    timeline.timestamp_ms,
    timeline.quantity,
    {{ basketry.select_purchase_columns('timeline') }}
from {{ ref('query_index') }} as queries
inner join {{ ref('timeline') }} as timeline
    on queries.user_key = timeline.user_key and queries.snapshot_id <= timeline.period
where
    {{ basketry.in_query_partition('queries.query_id') }}
    and (timeline.event_type in ('order', 'return') or (select uses_signals from {{ ref('plan') }}))
