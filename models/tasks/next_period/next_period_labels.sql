{{ config(materialized='ephemeral') }}
-- All purchases within horizon_days of the cutoff.
select
    queries.query_id,
    'order' as outcome,
    purchases.product_key
from {{ ref('query_cuts') }} as queries
inner join {{ ref('snapshots') }} as snapshots on queries.snapshot_id = snapshots.snapshot_id
inner join {{ ref('purchases') }} as purchases on queries.user_key = purchases.user_key
where
    queries.task = 'next_period'
    and queries.fold != 'live'
    and purchases.day - snapshots.cutoff_day between 0 and (select horizon_days - 1 from {{ ref('settings') }})
