{{ config(schema='internal') }}
-- One row per day with any demand in the last two years: its orders or, in data without orders, its clicks. A closed
-- day has no row, so it lowers no mean.
{% set MAX_DAYS = 730 %}
with demand as (
    select day, weekday from {{ ref('orders') }}
    union all
    select order_day as day, {{ basketry.get_weekday('timestamp_ms') }} as weekday
    from {{ ref('keyed_events') }}
    where event_type = 'click' and not exists (select 1 from {{ ref('orders') }})
),

days as (
    select day, weekday, count(*) as demand
    from demand
    where day >= (select as_of_day - {{ MAX_DAYS }} from {{ ref('settings') }} where is_dated)
    group by all
)

select
    *,
    avg(demand) over (order by day range between 27 preceding and current row) as mean_28_days
from days
