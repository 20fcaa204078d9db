-- One row per snapshot of any task. Snapshot 0 holds everything and serves the live queries.
{% set SNAPSHOT_GROUP_COUNT = 3 %}
with grouped as (
    select
        snapshot_id,
        ntile({{ SNAPSHOT_GROUP_COUNT }}) over (order by snapshot_id) as snapshot_group
    from (select distinct snapshot_id from {{ ref('task_snapshots') }}) as used
    union all
    select
        0 as snapshot_id,
        0 as snapshot_group
)

select
    grouped.snapshot_id,
    -- Counting pairs in baskets is costly, so the snapshots of a group share the counts of its oldest.
    cast(grouped.snapshot_group as int) as snapshot_group,
    max(grouped.snapshot_id) over (partition by grouped.snapshot_group) as group_snapshot_id,
    case when settings.is_dated then settings.as_of_day - grouped.snapshot_id * plan.period_days end as cutoff_day
from grouped
cross join {{ ref('settings') }} as settings
cross join {{ ref('plan') }} as plan
