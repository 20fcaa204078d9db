{{ config(materialized='view', schema=none) }}
-- Everyone's events before each snapshot's cutoff.
select
    periods.snapshot_id,
    periods.periods_ago,
    periods.cutoff_day - timeline.day as days_ago,
    timeline.user_key,
    timeline.is_guest,
    timeline.product_key,
    timeline.event_type,
    timeline.timestamp_ms,
    timeline.session_id,
    timeline.order_index,
    timeline.day as user_day,
    timeline.quantity,
    {{ basketry.select_purchase_columns('timeline') }}
from {{ ref('timeline') }} as timeline
inner join {{ ref('snapshot_periods') }} as periods on timeline.period = periods.period
