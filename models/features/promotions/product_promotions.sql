{{ config(meta={'grain': ['snapshot_id', 'product_key'], 'group': 'promotions'}) }}
-- One row per snapshot and product with a planned or recent promotion. Past promotions explain past sales, and show
-- how the product responds.
{% set PRIOR_INTENSITY = 0.1 %}
with sums as (
    select
        snapshot_id,
        product_key,
        sum(case when periods_ago < 0 then exposure else 0 end) as exposure,
        max(case when periods_ago < 0 then discount end) as discount,
        sum(case when periods_ago < 0 then intensity else 0 end) as intensity,
        sum(case when periods_ago = 0 then intensity else 0 end) as last_intensity,
        sum(case when periods_ago >= 0 then intensity else 0 end) as past_intensity,
        sum(case when periods_ago >= 0 then intensity * {{ basketry.decay('periods_ago', 1.5) }} else 0 end)
        * (1 - {{ basketry.decay(1, 1.5) }}) as recent_intensity,
        sum(intensity * orders) as weighted_orders
    from {{ ref('promotion_intensities') }}
    group by all
),

joined as (
    select
        sums.*,
        coalesce(totals.orders_slow, 0) * (1 - {{ basketry.decay(1, 8) }}) as usual_orders
    from sums
    left join {{ ref('product_totals') }} as totals
        on sums.snapshot_id = totals.snapshot_id and sums.product_key = totals.product_key
)

select
    snapshot_id,
    product_key,
    {% for name, value in [
        ('planned_exposure', 'exposure'),
        ('planned_discount', 'discount'),
        ('planned_intensity', 'intensity'),
        ('last_period_intensity', 'last_intensity'),
        ('past_intensity_sum', 'past_intensity'),
        ('intensity_change', 'intensity - recent_intensity'),
        ('promoted_orders',
            '(weighted_orders + ' ~ PRIOR_INTENSITY ~ ' * usual_orders) / (past_intensity + ' ~ PRIOR_INTENSITY ~ ')'),
        ('promoted_uplift', '(promoted_orders + 1) / (usual_orders + 1)'),
        ('planned_demand', 'intensity * (promoted_orders + 0.5e0)')
    ] %}
        {{ basketry.cast_to_float(value) }} as {{ name }}{{ ',' if not loop.last }}
    {% endfor %}
from joined
