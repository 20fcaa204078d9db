{{ config(meta={'tasks': ['cart', 'session']}) }}
-- One row per snapshot, seed product and each of the smallest and latest baskets that hold it. A rare product weighs
-- more, and the heaviest basket of a snapshot weighs 1.
{% set BASKETS_PER_NEIGHBOUR = 3 %}
with scales as (
    select
        periods.snapshot_id,
        by_period.basket_kind,
        sum(by_period.line_count) as line_count,
        max(by_period.weight) as max_weight
    from (
        select
            basket_kind,
            period,
            count(*) as line_count,
            max(weight) as weight
        from {{ ref('indexed_baskets') }}
        group by all
    ) as by_period
    inner join {{ ref('snapshot_periods') }} as periods on by_period.period = periods.period
    group by all
),

heaviest as (
    select
        periods.snapshot_id,
        baskets.*,
        count(*) over (partition by periods.snapshot_id, baskets.basket_kind, baskets.product_key) as basket_count
    from {{ ref('indexed_baskets') }} as baskets
    inner join {{ ref('snapshot_periods') }} as periods on baskets.period = periods.period
    inner join {{ ref('snapshot_seeds') }} as seeds
        on periods.snapshot_id = seeds.snapshot_id and baskets.product_key = seeds.product_key
    qualify
        row_number() over (
            partition by periods.snapshot_id, baskets.basket_kind, baskets.product_key
            order by baskets.weight desc, baskets.basket_key asc
        ) <= {{ BASKETS_PER_NEIGHBOUR }} * {{ basketry.get_neighbour_count() }}
)

select
    heaviest.snapshot_id,
    heaviest.basket_kind,
    heaviest.product_key,
    heaviest.basket_key,
    {{ basketry.cast_to_float(
        'heaviest.weight / scales.max_weight * ln(1 + scales.line_count / heaviest.basket_count / 10)'
    ) }}
        as weight
from heaviest
inner join scales on heaviest.snapshot_id = scales.snapshot_id and heaviest.basket_kind = scales.basket_kind
