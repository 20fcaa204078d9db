{{ config(materialized='view') }}
-- The `reorder` list of the strategy last_order: the user's last order again, or else "None", a null product.
with asked as (
    select queries.*
    from {{ ref('queries') }} as queries
    inner join {{ ref('published_strategies') }} as published on queries.task = published.task
    where
        published.list = 'reorder'
        and (queries.fold in ('validation', 'test') or queries.fold = 'live' and published.strategy = 'last_order')
),

products as (
    select
        asked.query_id,
        counts.product_key,
        counts.recent_order_share as score
    from asked
    inner join {{ ref('user_product_counts') }} as counts on asked.profile_id = counts.query_id
    inner join {{ ref('product_ranks') }} as eligible
        on asked.snapshot_id = eligible.snapshot_id and counts.product_key = eligible.product_key
    left join {{ ref('user_exclusions') }} as excluded
        on counts.query_id = excluded.query_id and counts.product_key = excluded.product_key
    where counts.orders_since_last = 0 and excluded.query_id is null
)

select
    asked.query_id,
    'reorder' as list,
    'last_order' as strategy,
    cast(row_number() over (partition by asked.query_id order by products.score desc, products.product_key asc) as int)
        as list_rank,
    products.product_key,
    {{ basketry.cast_to_float('coalesce(products.score, 0)') }} as score,
    cast(null as float) as probability
from asked
left join products on asked.query_id = products.query_id
