{{ config(materialized='view') }}
-- One row per strategy and user of the test window: what was predicted, and what happened.
select
    scores.strategy,
    scores.user_key,
    windows.window_days,
    segments.segment,
    scores.order_probability,
    case when labels.user_key is null then 0 else 1 end as has_order,
    case when windows.has_prices then scores.expected_spend end as expected_spend,
    case when windows.has_prices then coalesce(labels.spend, 0) end as spend
from {{ source('results', 'forecast_scores') }} as scores
inner join {{ ref('forecast_windows') }} as windows on scores.window_id = windows.window_id
inner join {{ ref('forecast_segments') }} as segments
    on scores.window_id = segments.window_id and scores.user_key = segments.user_key
left join {{ ref('forecast_labels') }} as labels
    on scores.window_id = labels.window_id and scores.user_key = labels.user_key
where windows.fold = 'test'
