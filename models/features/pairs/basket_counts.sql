-- One row per group snapshot and product: the baskets that hold it and their weight, and all baskets.
{% set PRIOR_BASKETS = 2 %}
with by_period as (
    select
        period,
        product_key,
        count(*) as baskets,
        sum(weight) as weight,
        sum(1 / order_size) as basket_share,
        sum(weight / order_size) as weight_share
    from {{ ref('basket_lines') }}
    group by all
),

products as (
    select
        periods.snapshot_id,
        by_period.product_key,
        cast(sum(by_period.baskets) as int) as baskets,
        sum(by_period.weight) as weight,
        sum(by_period.basket_share) as basket_share,
        sum(by_period.weight_share) as weight_share
    from by_period
    inner join {{ ref('snapshot_periods') }} as periods on by_period.period = periods.period
    where periods.is_group_snapshot
    group by all
)

select
    snapshot_id,
    product_key,
    baskets,
    cast(round(sum(basket_share) over by_snapshot) as int) as all_baskets,
    -- The prior keeps a product that was seen twice from making confident rules.
    {{ basketry.cast_to_float(
        'weight + ' ~ PRIOR_BASKETS ~ ' * sum(weight_share) over by_snapshot / sum(basket_share) over by_snapshot'
    ) }} as smoothed_weight
from products
window by_snapshot as (partition by snapshot_id)
