{{ config(schema=none, tags='evidence') }}
-- One row per segment, for the published strategy.
select
    segment,
    count(*) as users,
    {{ basketry.cast_to_float('avg(order_probability)') }} as order_probability,
    {{ basketry.cast_to_float('avg(has_order)') }} as order_rate,
    {{ basketry.cast_to_float('avg(expected_spend)') }} as expected_spend,
    {{ basketry.cast_to_float('avg(spend)') }} as spend
from {{ ref('forecast_results') }}
where strategy = 'ensemble'
group by all
