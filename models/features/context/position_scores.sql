-- One row per query and product that tends to be added at the next position of its cart.
select
    seeds.query_id,
    pairs.other_key as product_key,
    {{ basketry.select_declared_aggregates() }}
from {{ ref('seed_products') }} as seeds
inner join {{ ref('position_probabilities') }} as pairs
    on seeds.group_snapshot_id = pairs.snapshot_id and seeds.position = pairs.position
where seeds.is_paired and {{ basketry.in_query_partition('seeds.query_id') }} and seeds.is_last = 1
group by all
