{{ config(schema='internal') }}
-- One row per complete month or age band, and leading category or value of the first attribute, with enough distinct
-- users: its share of the purchases there, and that share over its share of all months or bands.
{% set VALUE_COUNT = 8 %}
with memberships as (
    select product_groups.*
    from {{ ref('product_groups') }} as product_groups
    inner join {{ ref('report_products') }} as products on product_groups.product_key = products.product_key
    where product_groups.slot in ('category', 'attribute_1')
),

top_values as (
    select
        memberships.slot,
        memberships.value,
        memberships.group_key,
        row_number() over (partition by memberships.slot order by sum(totals.orders) desc, memberships.value asc)
            as value_rank
    from memberships
    inner join {{ ref('product_totals') }} as totals
        on totals.snapshot_id = 0 and memberships.product_key = totals.product_key
    group by memberships.slot, memberships.value, memberships.group_key
    qualify value_rank <= {{ VALUE_COUNT }}
),

order_parts as (
    select 'month' as split, months.month as part, orders.user_key, orders.order_index, orders.purchase_count
    from {{ ref('report_orders') }} as orders
    inner join {{ ref('report_months') }} as months on orders.months_ago = months.months_ago
    union all
    select 'age_band' as split, segments.segment as part, orders.user_key, orders.order_index, orders.purchase_count
    from {{ ref('report_orders') }} as orders
    inner join {{ ref('user_segments') }} as segments on orders.user_key = segments.user_key and segments.is_age_band
),

order_counts as (
    select purchases.user_key, purchases.order_index, memberships.group_key, count(*) as purchase_count
    from {{ ref('report_purchases') }} as purchases
    inner join memberships on purchases.product_key = memberships.product_key
    where memberships.group_key in (select top_values.group_key from top_values)
    group by all
),

cells as (
    select
        order_parts.split,
        order_parts.part,
        order_counts.group_key,
        sum(order_counts.purchase_count) as purchase_count,
        count(distinct order_counts.user_key) as user_count
    from order_counts
    inner join order_parts
        on order_counts.user_key = order_parts.user_key and order_counts.order_index = order_parts.order_index
    group by all
),

parts as (
    select
        split,
        part,
        sum(purchase_count) as part_total,
        sum(sum(purchase_count)) over (partition by split) as split_total
    from order_parts
    group by split, part
)

select
    cells.split,
    coalesce(slots.attribute, top_values.slot) as attribute,
    cells.part,
    top_values.value,
    top_values.value_rank,
    cells.user_count,
    cells.purchase_count / parts.part_total as share,
    cells.purchase_count / parts.part_total * parts.split_total
    / sum(cells.purchase_count) over (partition by cells.split, cells.group_key) as lift
from cells
inner join parts on cells.split = parts.split and cells.part = parts.part
inner join top_values on cells.group_key = top_values.group_key
left join {{ ref('attribute_slots') }} as slots on top_values.slot = slots.slot
where cells.user_count >= {{ basketry.get_min_buyer_count() }}
