{{ config(schema='internal') }}
-- One row per kind of audience and recent period in which any of it ordered, over the sampled users. `buyers` are those
-- who ordered in the 90 days before the period, and `visitors` those with any event in it.
{% set PERIOD_COUNT = 8 %}
{% set AUDIENCE_DAYS = 90 %}
with periods as (
    select
        series.period_number - 1 as period,
        series.period_number - 1 + ceil({{ AUDIENCE_DAYS }} / plan.period_days) as earliest_period
    from (select {{ basketry.unnest_series(PERIOD_COUNT) }} as period_number) as series
    cross join {{ ref('plan') }} as plan
),

members as (
    select
        'buyers' as audience,
        periods.period,
        bool_or(orders.period = periods.period) as has_ordered
    from (select distinct user_key, period from {{ ref('report_orders') }} where not is_guest) as orders
    inner join periods on orders.period between periods.period and periods.earliest_period
    group by periods.period, orders.user_key
    having max(orders.period) > periods.period
    union all
    select
        'visitors' as audience,
        period,
        bool_or(event_type = 'order') as has_ordered
    from {{ ref('timeline') }}
    where
        period < {{ PERIOD_COUNT }}
        and user_key <= (select last_sampled_user from {{ ref('plan') }})
        and exists (select 1 from {{ ref('active_tasks') }} where basket_kind = 'visit')
    group by period, user_key
)

select
    audience,
    period,
    count(*) as user_count,
    count(case when has_ordered then 1 end) as buyer_count
from members
where (select is_dated from {{ ref('settings') }})
group by all
having bool_or(has_ordered)
