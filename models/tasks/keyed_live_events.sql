{{ config(materialized='ephemeral') }}
-- The live events under integer keys. An unknown user has key 0, and an unknown product no key.
select
    live.user_id,
    coalesce(users.user_key, 0) as user_key,
    live.order_id,
    live.session_id,
    -- Events are grouped into carts by order, or else by session, and into sessions the other way round.
    case when live.order_id is null then live.session_id end as cart_session_id,
    coalesce(live.session_id, case when live.user_id is null then live.order_id end) as visit_id,
    catalogue.product_key,
    live.event_type,
    {{ basketry.to_timestamp_ms('live.occurred_at') }} as timestamp_ms,
    live.position,
    live.days_since_prior_order,
    live.weekday,
    live.hour
from {{ ref('stg_live_events') }} as live
left join {{ ref('user_index') }} as users on live.user_id = users.visitor_id and not users.is_guest
left join {{ ref('catalogue') }} as catalogue on live.product_id = catalogue.product_id
where live.event_type is distinct from 'return'
