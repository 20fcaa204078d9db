-- One row per query. A profile is a query too, of the task `profile`: the user's features are computed for it, once
-- for all tasks.
with all_queries as (
    select
        profile_id as query_id,
        'profile' as task,
        'profile' as fold,
        profile_id,
        false as is_scored,
        false as is_control,
        cast(null as int) as elapsed_days,
        cast(null as int) as weekday,
        cast(null as int) as hour
    from {{ ref('profiles') }}
    union all
    select distinct
        query_id,
        task,
        fold,
        profile_id,
        is_scored,
        is_control,
        elapsed_days,
        weekday,
        hour
    from {{ ref('query_cuts') }}
)

select
    all_queries.*,
    profiles.snapshot_id,
    snapshots.group_snapshot_id,
    profiles.user_key,
    profiles.segment_key,
    profiles.age,
    profiles.order_count,
    profiles.day
from all_queries
inner join {{ ref('profiles') }} as profiles on all_queries.profile_id = profiles.profile_id
inner join {{ ref('snapshots') }} as snapshots on profiles.snapshot_id = snapshots.snapshot_id
order by all_queries.query_id
