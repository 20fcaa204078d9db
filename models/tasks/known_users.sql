-- One row per user who has a profile of their own, with the oldest period, and so snapshot, in which they have one.
with first_periods as (
    select
        user_key,
        max(period) as first_period
    from {{ ref('timeline') }}
    where not is_guest and (event_type = 'order' or (select uses_signals from {{ ref('plan') }}))
    group by all
    union all
    select distinct
        user_key,
        0 as first_period
    from {{ ref('excluded_products') }}
)

select
    user_key,
    max(first_period) as first_period
from first_periods
group by all
