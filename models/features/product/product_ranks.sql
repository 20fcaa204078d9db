{{ config(meta={'group': 'product', 'non_features': ['varied_rank', 'best_seller_score', 'popularity_score']}) }}
-- One row per snapshot and eligible product, ranked by the last period's sales net of returns. A product without any
-- event is ranked only in the live snapshot, where it can fill a list.
{% set MAX_FEATURE_RANK = 5000 %}
{% set MAX_VARIED_RANK = 20000 %}
with eligible as (
    select
        snapshots.snapshot_id,
        catalogue.product_key,
        catalogue.variant_key,
        catalogue.category_key,
        coalesce(totals.orders - totals.returns, 0) as orders,
        coalesce(totals.orders_1 - totals.returns_1, 0) as recent_orders,
        coalesce(totals.orders_fast + (totals.clicks_fast + 3 * totals.carts_fast) / 100, 0) as demand
    from {{ ref('snapshots') }} as snapshots
    cross join {{ ref('catalogue') }} as catalogue
    left join {{ ref('product_totals') }} as totals
        on snapshots.snapshot_id = totals.snapshot_id and catalogue.product_key = totals.product_key
    left join {{ ref('ineligible_products') }} as ineligible
        on snapshots.snapshot_id = ineligible.snapshot_id and catalogue.product_key = ineligible.product_key
    where ineligible.product_key is null and (totals.product_key is not null or snapshots.snapshot_id = 0)
),

ranked as (
    select
        *,
        cast(row_number() over (
            partition by snapshot_id order by recent_orders desc, demand desc, product_key asc
        ) as int)
            as sales_rank
    from eligible
),

-- Tier 1 is the best-seller list with the variant and category rules applied; tier 2 replaces it, and so on.
variants as (
    select
        ranked.*,
        settings.max_per_category,
        case
            when settings.one_per_variant_group
                then row_number() over (partition by ranked.snapshot_id, ranked.variant_key order by ranked.sales_rank)
            else 1
        end as variant_tier
    from ranked
    cross join {{ ref('settings') }} as settings
    where ranked.sales_rank <= {{ MAX_VARIED_RANK }}
),

tiers as (
    select
        *,
        variant_tier - 1 + case
            when category_key is null or max_per_category is null then 1
            else ceil(
                row_number() over (partition by snapshot_id, category_key order by variant_tier, sales_rank)
                / max_per_category
            )
        end as tier
    from variants
),

varied as (
    select
        snapshot_id,
        product_key,
        cast(row_number() over (partition by snapshot_id order by tier, sales_rank) as int) as varied_rank
    from tiers
)

select
    ranked.snapshot_id,
    ranked.product_key,
    -- Far down the list, ranks only reflect how ties were broken.
    case when ranked.demand > 0 then least(ranked.sales_rank, {{ MAX_FEATURE_RANK }}) end as best_seller_rank,
    varied.varied_rank,
    {{ basketry.cast_to_float('1 / (ranked.sales_rank + 1)') }} as best_seller_score,
    {{ basketry.cast_to_float('greatest(ranked.orders, 0) / 1e9') }} as popularity_score
from ranked
left join varied on ranked.snapshot_id = varied.snapshot_id and ranked.product_key = varied.product_key
