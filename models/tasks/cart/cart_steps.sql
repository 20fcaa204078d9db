-- One row per cart query and product of its order. Those up to the cut are visible to the features; the rest are
-- labels. Where positions are unknown, a backtest order is shuffled, and a live cart is ordered by product_key.
{% set CARTS_PER_EMPTY_CART = 16 %}
with lines as (
    select
        queries.query_id,
        queries.fold,
        queries.query_hash,
        purchases.product_key,
        coalesce(
            case when plan.knows_order then purchases.position end,
            {{ basketry.mix_hash('catalogue.product_hash', 'queries.query_hash') }}
        ) as position
    from {{ ref('query_cuts') }} as queries
    inner join {{ ref('purchases') }} as purchases
        on queries.user_key = purchases.user_key and queries.order_index = purchases.order_index
    inner join {{ ref('catalogue') }} as catalogue on purchases.product_key = catalogue.product_key
    cross join {{ ref('plan') }} as plan
    where queries.task = 'cart'
    union all
    select
        queries.query_id,
        queries.fold,
        queries.query_hash,
        live.product_key,
        coalesce(min(case when plan.knows_order then live.position end), 0) as position
    from {{ ref('query_cuts') }} as queries
    inner join {{ ref('keyed_live_events') }} as live
        on
            queries.user_id is not distinct from live.user_id
            and queries.order_id is not distinct from live.order_id
            and queries.session_id is not distinct from live.cart_session_id
    cross join {{ ref('plan') }} as plan
    where queries.task = 'cart' and queries.fold = 'live' and live.product_key is not null
    group by queries.query_id, queries.fold, queries.query_hash, live.product_key
)

select
    query_id,
    product_key,
    'cart' as event_type,
    cast(null as bigint) as timestamp_ms,
    row_number() over (partition by query_id order by position, product_key) as step,
    case
        when fold = 'live' then true
        -- Some training carts are empty, as live ones can be.
        when fold = 'train' and query_hash % 1009 % {{ CARTS_PER_EMPTY_CART }} = 0 then false
        else step <= coalesce(1 + query_hash % nullif(count(*) over (partition by query_id) - 1, 0), 0)
    end as is_visible
from lines
