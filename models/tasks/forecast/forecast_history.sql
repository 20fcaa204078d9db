{{ config(materialized='view') }}
-- One row per window, user and day with a purchase before the cutoff. Features see purchases only through this model.
select
    windows.window_id,
    days.user_key,
    windows.cutoff_day - days.day as days_ago,
    cast(days.spend as double) as spend,
    days.product_count
from {{ ref('forecast_order_days') }} as days
inner join {{ ref('forecast_windows') }} as windows
    on days.day < windows.cutoff_day and days.user_key <= windows.last_user
