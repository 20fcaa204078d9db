{{ config(materialized='ephemeral') }}
-- Every event once, under its period. Count these by period, then sum the counts for each snapshot through
-- snapshot_periods: that costs one pass, where reading population costs one for each snapshot.
select
    *,
    periods_ago as period
from {{ ref('population') }}
where snapshot_id = 0
