{{ config(meta={'group': 'category', 'non_features': ['category']}) }}
-- One row per snapshot and product with a category: its rank there, and how the category as a whole sells.
select
    totals.snapshot_id,
    totals.product_key,
    slots.category,
    cast(row_number() over (
        partition by totals.snapshot_id, slots.category order by totals.orders_fast desc, totals.product_key asc
    ) as int) as rank_in_category,
    {% for name, value in [
        ('share_of_category', 'totals.orders_fast / (sum(totals.orders_fast) over by_category + 1)'),
        ('category_trend',
            '(sum(totals.orders_fast) over by_category + 0.5e0) / (sum(totals.orders_slow) over by_category + 2)'),
        ('category_repurchase_rate',
            'sum(totals.known_orders - totals.new_buyers) over by_category'
            ~ ' / (sum(totals.buyer_periods) over by_category + 20)')
    ] %}
        {{ basketry.cast_to_float(value) }} as {{ name }}{{ ',' if not loop.last }}
    {% endfor %}
from {{ ref('product_totals') }} as totals
inner join {{ ref('product_slots') }} as slots on totals.product_key = slots.product_key
where slots.category is not null
window by_category as (partition by totals.snapshot_id, slots.category)
