-- One row per cutoff. Window 0 is today's, window 1 the latest past one, and so on. A history of less than four times
-- MAX_WINDOW_DAYS has shorter windows. Each product of a past window is paired with one bucket of the sampled users.
{% set MAX_WINDOW_DAYS = 28 %}
{% set PAST_WINDOWS = 6 %}
{% set USERS_PER_BUCKET = 100 %}
with numbered as (
    select
        settings.as_of_day,
        plan.first_day,
        plan.last_sampled_user,
        plan.users / plan.visitors * plan.last_sampled_user as sampled_users,
        {{ basketry.floor_to_int(basketry.clamp('(settings.as_of_day - plan.first_day) / 4', 1, MAX_WINDOW_DAYS)) }}
            as window_days,
        {{ basketry.unnest_series(PAST_WINDOWS + 1) }} as position
    from {{ ref('settings') }} as settings
    cross join {{ ref('plan') }} as plan
)

select
    position - 1 as window_id,
    as_of_day - (position - 1) * window_days as cutoff_day,
    window_days,
    cutoff_day - first_day as history_days,
    last_sampled_user,
    case when position = 1 then 2147483647 else last_sampled_user end as last_user,
    case when position = 1 then 1 else cast(ceil(sampled_users / {{ USERS_PER_BUCKET }}) as int) end as bucket_count
from numbered
where
    as_of_day - position * window_days >= first_day
    and (position = 1) in (select is_live from {{ source('results', 'audience_requests') }})
