-- One row per order, on its user's clock.
{% set TEST_TENTHS = 3 %}
{% set VALIDATION_TENTHS = 1 %}
with grouped as (
    select
        user_key,
        is_guest,
        order_day,
        order_name,
        dated_period,
        max(timestamp_ms) as timestamp_ms,
        cast(count(*) as int) as line_count,
        max(days_since_prior_order) as given_gap_days,
        min(weekday) as weekday,
        min(hour) as hour,
        min(channel) as channel
    from {{ ref('keyed_events') }}
    where event_type = 'order'
    group by all
),

numbered as (
    select
        *,
        cast(row_number() over in_time as int) as order_index,
        cast(count(*) over (partition by user_key) - row_number() over in_time as int) as later_orders,
        case
            when dated_period is not null then order_day
            when (select count(all_orders.given_gap_days) from grouped as all_orders) > 0
                then {{ basketry.floor_to_int('sum(coalesce(given_gap_days, 0)) over in_time') }}
        end as day
    from grouped
    window in_time as (partition by user_key order by timestamp_ms, order_name)
)

select
    numbered.user_key,
    numbered.is_guest,
    numbered.order_index,
    numbered.order_day,
    numbered.order_name,
    numbered.timestamp_ms,
    numbered.line_count,
    numbered.day,
    numbered.day - lag(numbered.day) over (partition by numbered.user_key order by numbered.order_index) as gap_days,
    case
        when settings.is_dated then {{ basketry.get_weekday('numbered.timestamp_ms') }} else numbered.weekday
    end as weekday,
    case when settings.is_dated then {{ basketry.get_hour('numbered.timestamp_ms') }} else numbered.hour end as hour,
    numbered.channel,
    -- Periods count back from 0. Without dates, each holds the last remaining order of one group of users.
    case
        when settings.is_dated then numbered.dated_period
        when not settings.last_order_as_cart
            then numbered.later_orders * plan.user_groups + users.user_hash % plan.user_groups
        -- That protocol keeps the test, validation and training users disjoint.
        when numbered.later_orders > 0 then numbered.later_orders + 2
        when users.user_hash % 10 < {{ TEST_TENTHS }} then 0
        when users.user_hash % 10 < {{ TEST_TENTHS + VALIDATION_TENTHS }} then 1
        else 2
    end as period
from numbered
inner join {{ ref('user_index') }} as users on numbered.user_key = users.user_key
cross join {{ ref('settings') }} as settings
cross join {{ ref('plan') }} as plan
