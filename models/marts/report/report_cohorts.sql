-- One row per month of first order, among the last twelve complete months, and each complete month since.
{% set MIN_COHORT_SIZE = 10 %}
with activity as (
    select
        months_ago,
        max(months_ago) over (partition by user_key) as first_months_ago
    from {{ ref('report_orders') }}
    where not is_guest
    group by user_key, months_ago
),

counts as (
    select first_months_ago, months_ago, count(*) as users
    from activity
    group by all
)

select
    cohorts.month as cohort,
    cohorts.months_ago - later.months_ago as months_later,
    sizes.users,
    coalesce(returned.users, 0) / sizes.users as retention
from {{ ref('report_months') }} as cohorts
inner join counts as sizes on cohorts.months_ago = sizes.first_months_ago and cohorts.months_ago = sizes.months_ago
inner join {{ ref('report_months') }} as later on cohorts.months_ago > later.months_ago
left join counts as returned
    on cohorts.months_ago = returned.first_months_ago and later.months_ago = returned.months_ago
where sizes.users >= {{ MIN_COHORT_SIZE }}
