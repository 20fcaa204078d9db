-- One row per known user and day with a purchase. In a shop without prices, `spend` counts units.
with lines as (
    select
        events.user_key,
        events.order_day as day,
        events.product_key,
        cast(events.quantity as double) as quantity,
        coalesce(events.price, catalogue.price) as price
    from {{ ref('keyed_events') }} as events
    inner join {{ ref('catalogue') }} as catalogue on events.product_key = catalogue.product_key
    where
        events.event_type = 'order'
        and not events.is_guest
        and exists (select 1 from {{ ref('stg_recipe') }} where name = 'task' and value = 'forecast')
),

days as (
    select
        user_key,
        day,
        count(distinct product_key) as product_count,
        sum(quantity) as units,
        greatest(coalesce(sum(quantity * price), 0), 0) as amount
    from lines
    group by all
)

select
    user_key,
    day,
    product_count,
    (max(amount) over ()) > 0 as has_prices,
    {{ basketry.cast_to_float('case when (max(amount) over ()) > 0 then amount else units end') }} as spend
from days
