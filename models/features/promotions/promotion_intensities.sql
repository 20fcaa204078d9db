-- One row per snapshot, period and promoted product. A kind is any label, so its effect is estimated from the periods
-- before the snapshot: the log of its products' orders while promoted over their mean orders. Intensity is the sum of
-- exposure times effect, so features keep their meaning when a shop adds or renames a kind.
{% set PRIOR_ORDERS = 20 %}
{% set PRIOR_UPLIFT = 1.3 %}
{% set MIN_EFFECT = 0.05 %}
with promotions as (
    select
        known.*,
        coalesce(counts.orders, 0) as orders,
        -- The mean is over the product's own time on sale, so that a launch is no uplift.
        totals.orders_13 / least(ceil(totals.days_on_sale / plan.period_days), 13) as mean_orders
    from {{ ref('known_promotions') }} as known
    cross join {{ ref('plan') }} as plan
    left join {{ ref('product_totals') }} as totals
        on known.snapshot_id = totals.snapshot_id and known.product_key = totals.product_key
    left join {{ ref('product_periods') }} as counts
        on
            known.product_key = counts.product_key
            and case when known.periods_ago >= 0 then known.snapshot_id + known.periods_ago end = counts.period
),

effects as (
    select
        snapshot_id,
        kind,
        greatest(ln(
            (sum(exposure * orders) + {{ PRIOR_ORDERS * PRIOR_UPLIFT }})
            / (coalesce(sum(case when periods_ago >= 0 then exposure * mean_orders end), 0) + {{ PRIOR_ORDERS }})
        ), {{ MIN_EFFECT }}) as effect
    from promotions
    group by all
)

select
    promotions.snapshot_id,
    promotions.periods_ago,
    promotions.product_key,
    max(promotions.orders) as orders,
    max(promotions.exposure) as exposure,
    max(promotions.discount) as discount,
    {{ basketry.cast_to_float('sum(promotions.exposure * effects.effect)') }} as intensity
from promotions
inner join effects on promotions.snapshot_id = effects.snapshot_id and promotions.kind = effects.kind
group by all
