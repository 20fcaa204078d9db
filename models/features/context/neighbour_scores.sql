-- One row per query and product that the recent buyers of its seed products also bought.
select
    seeds.query_id,
    pairs.other_key as product_key,
    {{ basketry.select_declared_aggregates() }}
from {{ ref('seed_products') }} as seeds
inner join {{ ref('recent_pairs') }} as pairs
    on seeds.snapshot_id = pairs.snapshot_id and seeds.product_key = pairs.product_key
where seeds.is_paired and {{ basketry.in_query_partition('seeds.query_id') }}
group by all
