{{ config(materialized='ephemeral') }}
-- One row per month with an order, among the last twelve that the data covers from their first day to their last.
select
    months_ago,
    substr(cast(min(ordered_on) as string), 1, 7) as month
from {{ ref('report_orders') }}
where months_ago between 1 and 12
group by months_ago
having date_trunc('month', min(ordered_on)) >= (select date '1970-01-01' + first_day from {{ ref('plan') }})
