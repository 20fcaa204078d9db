{{ config(materialized='view') }}
-- Purchases, and the clicks, adds to the cart and returns, in one shape.
select
    user_key,
    is_guest,
    product_key,
    'order' as event_type,
    timestamp_ms,
    session_id,
    period,
    day,
    quantity,
    order_index,
    {{ basketry.select_purchase_columns() }}
from {{ ref('purchases') }}
union all
select
    user_key,
    is_guest,
    product_key,
    event_type,
    timestamp_ms,
    session_id,
    -- An undated event that is no purchase belongs to no backtest period, so only the live snapshot sees it.
    coalesce(dated_period, 0) as period,
    case when dated_period is not null then order_day end as day,
    quantity,
    null as order_index,
    {{ basketry.select_purchase_columns(as_null=true) }}
from {{ ref('keyed_events') }}
where event_type != 'order'
