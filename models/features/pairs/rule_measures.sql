{{ config(materialized='view') }}
-- One row per group snapshot and association rule "product, so other" with a lift above 1. buyer_count is known only
-- today, and only where the pair has enough buyers to be published.
with pairs as (
    select
        pairs.*,
        buyers.buyer_count
    from {{ ref('basket_pairs') }} as pairs
    left join {{ ref('basket_pair_buyers') }} as buyers
        on pairs.snapshot_id = 0 and pairs.product_key = buyers.product_key and pairs.other_key = buyers.other_key
),

directed as (
    select
        pairs.snapshot_id,
        case when directions.is_reversed then pairs.other_key else pairs.product_key end as product_key,
        case when directions.is_reversed then pairs.product_key else pairs.other_key end as other_key,
        pairs.baskets,
        pairs.weight,
        pairs.buyer_count
    from pairs
    cross join (values (false), (true)) as directions (is_reversed)
)

select
    directed.*,
    {% for name, value in [
        ('support', 'directed.baskets / products.all_baskets'),
        ('confidence', 'directed.baskets / products.baskets'),
        ('lift', 'directed.baskets / products.baskets * products.all_baskets / others.baskets'),
        ('recent_confidence', 'directed.weight / products.smoothed_weight'),
        ('reverse_confidence', 'directed.weight / others.smoothed_weight'),
        ('cosine', 'sqrt(recent_confidence * reverse_confidence)')
    ] %}
        {{ basketry.cast_to_float(value) }} as {{ name }}{{ ',' if not loop.last }}
    {% endfor %}
from directed
inner join {{ ref('basket_counts') }} as products
    on directed.snapshot_id = products.snapshot_id and directed.product_key = products.product_key
inner join {{ ref('basket_counts') }} as others
    on directed.snapshot_id = others.snapshot_id and directed.other_key = others.product_key
where
    cast(directed.baskets as bigint) * products.all_baskets > cast(products.baskets as bigint) * others.baskets
    and {{ basketry.in_key_partition('directed.product_key') }}
