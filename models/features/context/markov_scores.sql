-- One row per query and product that tends to be added straight after its seed products.
select
    seeds.query_id,
    pairs.other_key as product_key,
    {{ basketry.select_declared_aggregates() }}
from {{ ref('seed_products') }} as seeds
inner join {{ ref('product_transitions') }} as pairs
    on seeds.group_snapshot_id = pairs.snapshot_id and seeds.product_key = pairs.product_key
where seeds.is_paired and {{ basketry.in_query_partition('seeds.query_id') }}
group by all
