{% set SLOTS = ['category', 'department', 'variant_group', 'attribute_1'] %}
{{ config(meta={'grain': ['query_id', 'group_key'], 'slots': SLOTS, 'group': 'affinity'}) }}
-- One row per profile and group of products that the user has bought from.
with totals as (
    select
        counts.query_id,
        memberships.group_key,
        cast(count(*) as int) as distinct_products,
        min(counts.orders_since_last) as orders_since_last,
        sum(counts.order_share) as lines_per_order,
        sum(counts.decayed_frequency) as decayed_lines
    from {{ ref('user_product_counts') }} as counts
    inner join {{ ref('product_groups') }} as memberships on counts.product_key = memberships.product_key
    where
        memberships.slot in ('{{ SLOTS | join("', '") }}')
        and {{ basketry.in_query_partition('counts.query_id') }}
    group by all
)

select
    totals.query_id,
    totals.group_key,
    totals.distinct_products,
    totals.orders_since_last,
    {{ basketry.cast_to_float('totals.lines_per_order') }} as lines_per_order,
    {{ basketry.cast_to_float('totals.decayed_lines') }} as decayed_lines,
    {{ basketry.cast_to_float('totals.decayed_lines / (users.decayed_lines + 1)') }} as line_share
from totals
inner join {{ ref('user_stats') }} as users on totals.query_id = users.query_id
