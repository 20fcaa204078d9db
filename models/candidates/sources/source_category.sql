-- A cheap first ranker over the best-sellers of the user's main categories: the user's recent purchases in the
-- category, times the product's share of its sales. It proposes only products that are new to the user.
{% set CATEGORY_COUNT = 24 %}
{% set PRODUCTS_PER_CATEGORY = 4 %}
with ranked as (
    select
        query_id,
        group_key,
        decayed_lines,
        row_number() over (partition by query_id {{ basketry.order_by_score('decayed_lines', 'group_key') }})
            as category_rank
    from {{ ref('user_group_affinity') }}
    where
        {{ basketry.in_query_partition('query_id') }}
        and group_key in (select slots.category from {{ ref('product_slots') }} as slots)
    qualify category_rank <= {{ CATEGORY_COUNT }}
),

main_categories as (
    select
        ranked.*,
        queries.snapshot_id
    from ranked
    inner join {{ ref('queries') }} as queries on ranked.query_id = queries.query_id
    where ranked.category_rank <= (select max(quota) from {{ ref('source_quotas') }} where source = 'category')
)

select
    main_categories.query_id,
    products.product_key,
    sqrt(main_categories.decayed_lines) * products.share_of_category as score
from main_categories
inner join {{ ref('product_categories') }} as products
    on main_categories.snapshot_id = products.snapshot_id and main_categories.group_key = products.category
left join {{ ref('user_product_counts') }} as bought
    on
        main_categories.query_id = bought.query_id
        and products.product_key = bought.product_key
        and {{ basketry.in_query_partition('bought.query_id') }}
where products.rank_in_category <= {{ PRODUCTS_PER_CATEGORY }} and bought.product_key is null
