-- One row per cutoff, with the days after it that are labelled or predicted. There are two fits: `live` predicts from
-- the as-of day, and `backtest` from an earlier one. A training window ends no later than its fit's cutoff, so the
-- latest ones are shorter than the horizon. That lets a history of little more than one horizon train a model.
{% set TRAINING_WINDOWS = 12 %}
{% set MIN_HISTORY_SHARE = 0.2 %}
{% set SAMPLED_USERS = 20000 %}
with shop as (
    select
        settings.as_of_day,
        settings.has_backtest,
        recipe.forecast_days,
        purchases.first_day,
        purchases.has_prices,
        least(recipe.forecast_days, {{ basketry.floor_to_int('(settings.as_of_day - purchases.first_day) / 2') }})
            as test_days,
        {{ basketry.floor_to_int('least(' ~ SAMPLED_USERS ~ ' / plan.users, 1) * purchases.last_user') }}
            as last_sampled_user
    from (
        select min(day) as first_day, max(user_key) as last_user, bool_or(has_prices) as has_prices
        from {{ ref('forecast_order_days') }}
    ) as purchases
    cross join (
        select coalesce({{ basketry.get_named_value('forecast_days', 'int') }}, 90) as forecast_days
        from {{ ref('stg_recipe') }}
    ) as recipe
    cross join {{ ref('settings') }} as settings
    cross join {{ ref('plan') }} as plan
    where purchases.first_day is not null
),

fits as (
    select *, 'live' as fit, 'live' as fold, as_of_day as end_day, forecast_days as horizon from shop
    union all
    select *, 'backtest' as fit, 'test' as fold, as_of_day - test_days as end_day, test_days as horizon
    from shop
    where has_backtest and test_days > 0
),

numbered as (
    select
        *,
        greatest(least(horizon / 3, (end_day - first_day) * 0.75e0 / {{ TRAINING_WINDOWS }}), 1) as step_days,
        {{ basketry.unnest_series(TRAINING_WINDOWS + 1) }} as position
    from fits
),

cutoffs as (
    select
        *,
        case
            when position = 1 then end_day
            else {{ basketry.floor_to_int('end_day - horizon / 3 - (position - 2) * step_days') }}
        end as cutoff_day
    from numbered
)

select
    cast(case when fit = 'live' then position - 1 else position + {{ TRAINING_WINDOWS }} end as int) as window_id,
    fit,
    case when position = 1 then fold else 'train' end as fold,
    cutoff_day,
    case when position = 1 then horizon else least(horizon, end_day - cutoff_day) end as window_days,
    cutoff_day - first_day as history_days,
    case when position = 1 and fit = 'live' then 2147483647 else last_sampled_user end as last_user,
    has_prices
from cutoffs
where position = 1 or (has_backtest and cutoff_day - first_day >= {{ MIN_HISTORY_SHARE }} * (end_day - first_day))
