-- One row per product and other product of its category that entered a user's order as it dropped out, as of today.
-- A large shop's counts come from a sample of its users.
with lines as (
    select
        events.user_key,
        events.order_index,
        events.product_key,
        events.orders_since_previous,
        catalogue.category_key
    from {{ ref('period_events') }} as events
    inner join {{ ref('catalogue') }} as catalogue on events.product_key = catalogue.product_key
    where
        events.event_type = 'order'
        and events.user_key <= (select last_sampled_user from {{ ref('plan') }})
        and catalogue.category_key is not null
),

swaps as (
    select
        dropped.product_key,
        added.product_key as other_key,
        cast(count(*) as int) as replacements,
        cast(count(distinct dropped.user_key) as int) as buyer_count
    from lines as dropped
    inner join lines as added
        on
            dropped.user_key = added.user_key
            and dropped.order_index + 1 = added.order_index
            and dropped.category_key = added.category_key
    left join lines as kept
        on
            dropped.user_key = kept.user_key
            and dropped.order_index + 1 = kept.order_index
            and dropped.product_key = kept.product_key
    where kept.product_key is null and coalesce(added.orders_since_previous, 0) != 1
    group by all
)

select
    swaps.*,
    {{ basketry.cast_to_float('swaps.replacements / (totals.orders + 5)') }} as replacement_rate
from swaps
inner join {{ ref('product_totals') }} as totals on totals.snapshot_id = 0 and swaps.product_key = totals.product_key
where swaps.buyer_count >= {{ basketry.get_min_buyer_count() }}
