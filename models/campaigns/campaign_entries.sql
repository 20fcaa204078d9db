{{ config(materialized='view') }}
-- One row per ranked list, rule and rank. A live list is made under all the rules. A test list is also made under none,
-- and under each alone. serve/campaigns.py orders a request's products in the same way.
{% set by_list = 'query_id, list, rule' %}
with pools as (
    select * from {{ ref('campaign_pools') }}
),

variants as (
    select fixed.* from (values ('live', 'all'), ('test', 'all'), ('test', 'none')) as fixed (fold, rule)
    union all
    select 'test' as fold, value as rule from {{ ref('stg_recipe') }} where name = 'campaign_rules'
),

-- No run was published in the backtest, so it measures the worst case: that the whole list is rotated.
rotated as (
    select query_id, list, 'rotate_after_runs' as rule, product_key
    from pools
    where fold = 'test'
    qualify
        row_number() over (partition by query_id, list order by tier desc, weight desc, product_key asc)
        <= (select list_size from {{ ref('settings') }})
    union all
    select queries.query_id, products.list, 'all' as rule, products.product_key
    from {{ ref('rotated_products') }} as products
    inner join {{ ref('queries') }} as queries
        on products.query_id = queries.profile_id and products.task = queries.task
),

ordered as (
    select
        pools.query_id,
        pools.list,
        variants.rule,
        pools.product_key,
        pools.score,
        pools.probability,
        case
            when lists.is_varied and settings.one_per_variant_group then catalogue.variant_key else pools.product_key
        end as variant_key,
        catalogue.category_key,
        case when lists.is_varied and catalogue.category_key is not null then settings.max_per_category end
            as max_per_category,
        row_number() over (
            partition by pools.query_id, pools.list, variants.rule
            order by
                case when variants.rule in ('all', 'pins') then adjustments.pin_rank end asc nulls last,
                rotated.query_id is not null asc,
                pools.tier desc,
                pools.weight
                * case when variants.rule in ('all', 'boosts') then coalesce(adjustments.boost_factor, 1) else 1 end
                * case
                    when variants.rule in ('all', 'revenue_weight', 'margin_weight')
                        then coalesce(adjustments.value_factor, 1)
                    else 1
                end desc,
                pools.product_key asc
        ) as pool_rank
    from pools
    inner join variants on pools.fold = variants.fold
    inner join {{ ref('lists') }} as lists on pools.task = lists.task and pools.list = lists.list
    inner join {{ ref('catalogue') }} as catalogue on pools.product_key = catalogue.product_key
    cross join {{ ref('settings') }} as settings
    left join {{ ref('product_adjustments') }} as adjustments
        on pools.snapshot_id = adjustments.snapshot_id and pools.product_key = adjustments.product_key
    left join rotated
        on
            pools.query_id = rotated.query_id
            and pools.list = rotated.list
            and variants.rule = rotated.rule
            and pools.product_key = rotated.product_key
    left join {{ ref('recent_purchases') }} as recent
        on
            pools.profile_id = recent.query_id
            and pools.product_key = recent.product_key
            and {{ basketry.in_profile_partition('recent.query_id') }}
    where recent.query_id is null or variants.rule not in ('all', 'recent_purchase_days')
),

one_per_variant as (
    select * from ordered
    qualify pool_rank = min(pool_rank) over (partition by {{ by_list }}, variant_key)
),

capped as (
    select * from one_per_variant where max_per_category is null
    union all
    select * from one_per_variant
    where max_per_category is not null
    qualify row_number() over (partition by {{ by_list }}, category_key order by pool_rank) <= max_per_category
)

select
    {{ by_list }},
    cast(row_number() over (partition by {{ by_list }} order by pool_rank) as int) as list_rank,
    product_key,
    {{ basketry.cast_to_float('score') }} as score,
    probability
from capped
qualify list_rank <= (select list_size from {{ ref('settings') }})
