{{ config(schema=none) }}
-- One row per known user with a purchase, unless they opted out.
select
    users.visitor_id as user_id,
    scores.order_probability,
    case when windows.has_prices then scores.expected_spend end as expected_spend,
    segments.segment,
    totals.days_since_last_order,
    totals.order_count as order_days,
    case when windows.has_prices then totals.total_spend end as past_spend,
    {{ basketry.is_in_control_group('users.visitor_id') }} as is_control,
    windows.window_days as forecast_days
from {{ source('results', 'forecast_scores') }} as scores
inner join {{ ref('forecast_windows') }} as windows on scores.window_id = windows.window_id
inner join {{ ref('forecast_totals') }} as totals
    on scores.window_id = totals.window_id and scores.user_key = totals.user_key
inner join {{ ref('forecast_segments') }} as segments
    on scores.window_id = segments.window_id and scores.user_key = segments.user_key
inner join {{ ref('user_index') }} as users on scores.user_key = users.user_key
cross join {{ ref('settings') }} as settings
where
    windows.fold = 'live'
    and scores.strategy = 'ensemble'
    and users.visitor_id not in (select value from {{ ref('stg_recipe') }} where name = 'opted_out_users')
