-- One row per snapshot and period that it holds. Counts made once for each period are summed through this.
with periods as (
    select distinct period
    from {{ ref('timeline') }}
)

select
    snapshots.snapshot_id,
    snapshots.cutoff_day,
    snapshots.snapshot_id = snapshots.group_snapshot_id as is_group_snapshot,
    periods.period,
    periods.period - snapshots.snapshot_id as periods_ago
from {{ ref('snapshots') }} as snapshots
inner join periods on snapshots.snapshot_id <= periods.period
