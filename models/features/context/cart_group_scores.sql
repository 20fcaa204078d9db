-- One row per query and group of products that its cart or session so far touches.
select
    seeds.query_id,
    memberships.group_key,
    {{ basketry.select_declared_aggregates() }}
from {{ ref('seed_products') }} as seeds
inner join {{ ref('product_groups') }} as memberships on seeds.product_key = memberships.product_key
where {{ basketry.in_query_partition('seeds.query_id') }}
group by all
