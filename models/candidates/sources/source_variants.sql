-- The variants, still selling, of what the user has bought recently.
{% set MIN_RECENT_LINES = 0.25 %}
select
    affinity.query_id,
    slots.product_key,
    affinity.decayed_lines * sqrt(totals.orders_fast) as score
from {{ ref('user_group_affinity') }} as affinity
inner join {{ ref('queries') }} as queries on affinity.query_id = queries.query_id
inner join {{ ref('product_slots') }} as slots on affinity.group_key = slots.variant_group
inner join {{ ref('product_totals') }} as totals
    on queries.snapshot_id = totals.snapshot_id and slots.product_key = totals.product_key
where
    affinity.decayed_lines > {{ MIN_RECENT_LINES }}
    and totals.orders_4 > 0
    and {{ basketry.in_query_partition('affinity.query_id') }}
