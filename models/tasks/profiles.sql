-- One row per snapshot and user whose features some task needs. Today's snapshot has every known user, and a profile
-- without history for each segment, so that any request can be answered.
with needed as (
    select
        snapshot_id,
        profile_user_key as user_key,
        segment_key
    from {{ ref('requests') }}
    union
    select
        0 as snapshot_id,
        known.user_key,
        coalesce(segments.segment_key, 0) as segment_key
    from {{ ref('known_users') }} as known
    left join {{ ref('user_segments') }} as segments on known.user_key = segments.user_key
    union
    select 0 as snapshot_id, 0 as user_key, segment_key from {{ ref('user_segments') }}
    union
    select 0 as snapshot_id, 0 as user_key, 0 as segment_key
),

counted as (
    select
        needed.snapshot_id,
        needed.user_key,
        needed.segment_key,
        cast(count(orders.order_index) as int) as order_count,
        max(orders.day) as last_order_day
    from needed
    left join {{ ref('orders') }} as orders on needed.user_key = orders.user_key and needed.snapshot_id <= orders.period
    group by all
)

select
    cast(row_number() over (
        order by counted.snapshot_id desc, counted.user_key asc, counted.segment_key asc
    ) as int) as profile_id,
    counted.snapshot_id,
    counted.user_key,
    counted.segment_key,
    counted.order_count,
    -- Undated orders are on their user's own clock, which stops at the last one.
    coalesce(snapshots.cutoff_day, counted.last_order_day) as day,
    users.visitor_id as user_id,
    users.age
from counted
inner join {{ ref('snapshots') }} as snapshots on counted.snapshot_id = snapshots.snapshot_id
left join {{ ref('user_index') }} as users on counted.user_key = users.user_key
