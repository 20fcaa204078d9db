{{ config(schema=none) }}
-- One row per product. Keys follow a hash of the id, so that a tie broken on them says nothing about the product.
with product_ids as (
    select product_id from {{ ref('stg_products') }}
    union
    select distinct product_id from {{ ref('known_events') }}
),

blocked as (
    select distinct
        name as rule,
        value
    from {{ ref('stg_recipe') }}
    where name in ('blocked_products', 'blocked_categories')
),

keyed as (
    select
        cast(row_number() over (order by md5(product_ids.product_id)) as int) as product_key,
        {{ basketry.hash_text('product_ids.product_id') }} as product_hash,
        product_ids.product_id,
        coalesce(products.name, product_ids.product_id) as name,
        products.category,
        products.department,
        products.variant_group,
        products.image,
        products.price,
        products.cost,
        coalesce(products.is_available, true) as is_available,
        coalesce(by_id.value, by_category.value, by_department.value) is not null as is_blocked
    from product_ids
    left join {{ ref('stg_products') }} as products on product_ids.product_id = products.product_id
    left join blocked as by_id on by_id.rule = 'blocked_products' and product_ids.product_id = by_id.value
    left join blocked as by_category
        on by_category.rule = 'blocked_categories' and products.category = by_category.value
    left join blocked as by_department
        on by_department.rule = 'blocked_categories' and products.department = by_department.value
)

select
    *,
    -- A product without a variant group is a group of its own.
    case
        when variant_group is null then product_key else min(product_key) over (partition by variant_group)
    end as variant_key,
    case when category is not null then min(product_key) over (partition by category) end as category_key
from keyed
