-- One row per predicted window and user.
{% set VALUABLE_SHARE = 0.2 %}
{% set LAPSE_GAPS = 2 %}
with users as (
    select
        totals.*,
        windows.window_days,
        percent_rank() over (partition by totals.window_id order by totals.total_spend) >= 1 - {{ VALUABLE_SHARE }}
            as is_valuable,
        -- A daily customer's week of holiday is no lapse, so the silence must also last a third of the horizon.
        totals.days_since_last_order > greatest(
            {{ LAPSE_GAPS }} * {{ basketry.divide(
                'totals.days_since_first_order - totals.days_since_last_order', 'totals.order_count - 1'
            ) }},
            windows.window_days / 3
        ) as is_lapsing
    from {{ ref('forecast_totals') }} as totals
    inner join {{ ref('forecast_windows') }} as windows on totals.window_id = windows.window_id
    where windows.fold != 'train'
)

select
    window_id,
    user_key,
    case
        when order_count = 1 and days_since_last_order <= window_days then 'new'
        when order_count = 1 then 'one_time'
        when is_valuable and is_lapsing then 'valuable_lapsing'
        when is_valuable then 'valuable_active'
        when is_lapsing then 'lapsing'
        else 'active'
    end as segment
from users
