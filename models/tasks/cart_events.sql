{{ config(schema=none) }}
-- One row per query and event of its open cart or session so far. The latest has steps_ago 0.
with visible as (
    {% for task in var('live_tasks') %}
        select
            query_id,
            product_key,
            event_type,
            timestamp_ms,
            step
        from {{ ref(task ~ '_steps') }}
        where is_visible
        {{ 'union all' if not loop.last }}
    {% endfor %}
)

select
    query_id,
    product_key,
    event_type,
    cast((row_number() over latest_first) - 1 as int) as steps_ago,
    cast(step as int) as position,
    {{ basketry.cast_to_float('((first_value(timestamp_ms) over latest_first) - timestamp_ms) / 1000') }}
        as seconds_ago,
    {{ basketry.cast_to_float('((lag(timestamp_ms) over latest_first) - timestamp_ms) / 1000') }} as dwell_seconds
from visible
window latest_first as (partition by query_id order by step desc)
