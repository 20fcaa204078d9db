{{ config(materialized='view') }}
-- The events before the as-of day. Nothing downstream sees the others.
with events as (
    select
        *,
        user_id is null as is_guest,
        -- Each guest's session or order is a user of its own.
        coalesce(
            user_id,
            session_id,
            order_id,
            product_id || coalesce(cast(occurred_at as string), cast(order_number as string))
        ) as visitor_id,
        -- Undated events are ordered by their order's number.
        coalesce({{ basketry.to_timestamp_ms('occurred_at') }}, order_number) as timestamp_ms
    from {{ ref('stg_events') }}
)

select *
from events
where
    timestamp_ms
    < (
        select case when is_dated then cast(as_of_day as bigint) * 86400000 else 2147483648 end
        from {{ ref('settings') }}
    )
