-- One row per query and product in its cart or session so far.
select
    seeds.query_id,
    seeds.product_key,
    {{ basketry.select_declared_aggregates() }}
from {{ ref('seed_products') }} as seeds
where {{ basketry.in_query_partition('seeds.query_id') }}
group by all
