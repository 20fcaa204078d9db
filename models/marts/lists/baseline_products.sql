-- One row per snapshot and product near the top of a ranking that SQL strategies fill their lists from: recent sales,
-- with or without the variant and category rules, or all-time orders. top_rank is its best rank in any of them.
{% set MAX_RANK = 2000 %}
with ranked as (
    select
        snapshot_id,
        product_key,
        least(
            varied_rank,
            best_seller_rank,
            cast(row_number() over (partition by snapshot_id order by popularity_score desc, product_key asc) as int)
        ) as top_rank
    from {{ ref('product_ranks') }}
)

select *
from ranked
where top_rank <= {{ MAX_RANK }}
