{{ config(meta={'partition_by': 'user', 'tasks': ['session']}) }}
-- One row per visit and product among its latest events. A visit is a session's part of one period, so that no cutoff
-- falls inside it. Steps count up to 0, the visit's last event.
{% set MAX_VISIT_EVENTS = 30 %}
{% set visit_order = "period desc, coalesce(session_id, '') asc" %}
with numbered as (
    select
        cast(user_key as bigint) * 1000000 + dense_rank() over by_visit as visit_key,
        user_key,
        period,
        product_key,
        cast({{ basketry.get_event_weight('event_type') }} as tinyint) as weight,
        timestamp_ms,
        (rank() over by_visit) - row_number() over by_event as step
    from {{ ref('period_events') }}
    where
        event_type != 'return'
        and {{ basketry.in_key_partition('user_key') }}
        and period < (select paired_periods from {{ ref('plan') }})
        + (select max(snapshot_id) from {{ ref('snapshots') }})
    -- The order of the events extends that of the visits, so one sort serves both.
    window
        by_visit as (partition by user_key order by {{ visit_order }}),
        by_event as (
            partition by user_key
            order by
                {{ visit_order }},
                timestamp_ms desc,
                coalesce(position, 0) desc,
                {{ basketry.get_funnel_stage('event_type') }} desc,
                product_key desc
        )
)

select
    visit_key,
    user_key,
    period,
    product_key,
    max(weight) as weight,
    max(timestamp_ms) as timestamp_ms,
    cast(min(step) as tinyint) as first_step,
    cast(max(step) as tinyint) as last_step
from numbered
where step > -{{ MAX_VISIT_EVENTS }}
group by all
