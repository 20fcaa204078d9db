-- The known events under integer keys. An order is a user's order_day and order_name.
select
    users.user_key,
    users.is_guest,
    catalogue.product_key,
    events.event_type,
    events.timestamp_ms,
    events.session_id,
    case
        when settings.is_dated then {{ basketry.get_day('events.timestamp_ms') }} else events.order_number
    end as order_day,
    case when settings.is_dated then coalesce(events.order_id, events.session_id, '') else '' end as order_name,
    case
        when settings.is_dated
            then {{ basketry.floor_to_int('(settings.as_of_day - 1 - order_day) / plan.period_days') }}
    end as dated_period,
    {{ basketry.cast_to_float('events.days_since_prior_order') }} as days_since_prior_order,
    {{ basketry.cast_to_float('events.quantity') }} as quantity,
    {{ basketry.cast_to_float('events.price') }} as price,
    events.position,
    events.channel,
    events.weekday,
    events.hour
from {{ ref('known_events') }} as events
inner join {{ ref('user_index') }} as users on events.visitor_id = users.visitor_id and events.is_guest = users.is_guest
inner join {{ ref('catalogue') }} as catalogue on events.product_id = catalogue.product_id
cross join {{ ref('settings') }} as settings
cross join {{ ref('plan') }} as plan
