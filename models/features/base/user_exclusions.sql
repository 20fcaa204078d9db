{{ config(meta={'partition_by': 'profile'}) }}
-- One row per profile and product that must not be suggested to its user.
with returns as (
    select
        query_id,
        product_key,
        sum(quantity) as returned_units,
        max(timestamp_ms) as last_return_ms
    from {{ ref('history') }}
    where event_type = 'return'
    group by all
),

returned_in_full as (
    select
        returns.query_id,
        returns.product_key
    from returns
    inner join {{ ref('queries') }} as queries on returns.query_id = queries.query_id
    left join {{ ref('population') }} as purchases
        on
            queries.snapshot_id = purchases.snapshot_id
            and queries.user_key = purchases.user_key
            and returns.product_key = purchases.product_key
            and purchases.event_type = 'order'
    group by returns.query_id, returns.product_key, returns.returned_units, returns.last_return_ms
    -- A purchase after the return shows that the user wants the product after all.
    having
        coalesce(sum(purchases.quantity), 0) + returns.returned_units < 0.0001
        and coalesce(max(purchases.timestamp_ms), 0) <= returns.last_return_ms
)

select * from returned_in_full
union
select
    queries.query_id,
    excluded.product_key
from {{ ref('queries') }} as queries
inner join {{ ref('excluded_products') }} as excluded on queries.user_key = excluded.user_key
union
select
    counts.query_id,
    counts.product_key
from {{ ref('user_product_counts') }} as counts
cross join {{ ref('settings') }} as settings
where
    settings.last_order_as_cart
    and counts.orders_since_last = 0
    and {{ basketry.in_query_partition('counts.query_id') }}
