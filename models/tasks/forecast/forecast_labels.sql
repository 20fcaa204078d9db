-- One row per window and user who bought in it.
select
    windows.window_id,
    days.user_key,
    {{ basketry.cast_to_float('sum(days.spend)') }} as spend
from {{ ref('forecast_order_days') }} as days
inner join {{ ref('forecast_windows') }} as windows
    on days.day >= windows.cutoff_day and days.day < windows.cutoff_day + windows.window_days
where days.user_key <= windows.last_user
group by all
