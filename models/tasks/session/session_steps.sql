-- One row per session query and event. Those up to the cut are visible to the features; the rest are labels. The cuts
-- of one session are spread evenly over it, from a hashed offset.
with events as (
    select
        queries.query_id,
        queries.cut_number,
        {{ basketry.mix_hash('users.user_hash', 'queries.snapshot_id') }} as session_hash,
        timeline.product_key,
        timeline.event_type,
        timeline.timestamp_ms,
        timeline.position
    from {{ ref('query_cuts') }} as queries
    inner join {{ ref('user_index') }} as users on queries.user_key = users.user_key
    inner join {{ ref('timeline') }} as timeline
        on
            queries.user_key = timeline.user_key
            and queries.session_id is not distinct from timeline.session_id
            and queries.snapshot_id - 1 = timeline.period
    where queries.task = 'session' and queries.fold != 'live' and timeline.event_type != 'return'
    union all
    select distinct
        queries.query_id,
        0 as cut_number,
        0 as session_hash,
        live.product_key,
        live.event_type,
        live.timestamp_ms,
        live.position
    from {{ ref('query_cuts') }} as queries
    inner join {{ ref('keyed_live_events') }} as live
        on queries.user_id is not distinct from live.user_id and queries.session_id is not distinct from live.visit_id
    where queries.task = 'session' and queries.fold = 'live' and live.product_key is not null
),

numbered as (
    select
        *,
        row_number() over (
            partition by query_id
            order by
                coalesce(timestamp_ms, 0),
                coalesce(position, 0),
                {{ basketry.get_funnel_stage('event_type') }},
                product_key
        ) as step,
        greatest(count(*) over (partition by query_id) - 1, 1) as cut_count
    from events
)

select
    query_id,
    product_key,
    event_type,
    timestamp_ms,
    step,
    cut_number = 0 or step <= 1 + (session_hash + cut_number * greatest(floor(cut_count / 4), 1)) % cut_count
        as is_visible
from numbered
