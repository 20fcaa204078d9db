{{ config(meta={'grain': ['snapshot_id', 'segment_key', 'product_key'], 'group': 'segment'}) }}
-- One row per snapshot, segment of users and product that it bought recently.
{% set PERIOD_COUNT = 4 %}
with sales as (
    select
        population.snapshot_id,
        segments.segment_key,
        population.product_key,
        sum({{ basketry.decay('population.periods_ago', 1.5) }}) as sales
    from {{ ref('population') }} as population
    inner join {{ ref('user_segments') }} as segments on population.user_key = segments.user_key
    where population.event_type = 'order' and population.periods_ago < {{ PERIOD_COUNT }}
    group by all
)

select
    snapshot_id,
    segment_key,
    product_key,
    {{ basketry.cast_to_float('sales / sum(sales) over (partition by snapshot_id, segment_key)') }} as share
from sales
