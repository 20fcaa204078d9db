{{ config(materialized='ephemeral') }}
-- The purchases in a query's history. Two on one day make one new day, and two in one week cover one week.
select
    *,
    coalesce(days_since_previous, 1) > 0 as is_new_day,
    least(coalesce(days_since_previous / 7, 1), 1) as weeks_covered
from {{ ref('history') }}
where event_type = 'order'
