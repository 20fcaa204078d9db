-- One row per query with a cart or session so far.
select
    seeds.query_id,
    {{ basketry.select_declared_aggregates() }}
from {{ ref('seed_products') }} as seeds
left join {{ ref('product_stats') }} as product_stats
    on seeds.snapshot_id = product_stats.snapshot_id and seeds.product_key = product_stats.product_key
left join {{ ref('user_product_counts') }} as user_product_counts
    on
        seeds.profile_id = user_product_counts.query_id
        and seeds.product_key = user_product_counts.product_key
        and {{ basketry.in_profile_partition('user_product_counts.query_id') }}
where {{ basketry.in_query_partition('seeds.query_id') }}
group by all
