{{ config(meta={'tasks': [], 'optional_tasks': ['next_basket', 'cart'], 'extra': 'markov'}) }}
-- One row per group snapshot, cart position and each of the products most often added straight after that position.
{% set POSITION_COUNT = 20 %}
{% set PRODUCT_COUNT = 200 %}
with counts as (
    select
        periods.snapshot_id,
        lines.position - 1 as position,
        lines.product_key as other_key,
        count(*) as line_count
    from {{ ref('basket_lines') }} as lines
    inner join {{ ref('snapshot_periods') }} as periods on lines.period = periods.period
    where lines.position <= {{ POSITION_COUNT }} and periods.is_group_snapshot
    group by all
),

most_frequent as (
    select *
    from counts
    qualify
        row_number() over (partition by snapshot_id, position order by line_count desc, other_key asc)
        <= {{ PRODUCT_COUNT }}
)

select
    snapshot_id,
    position,
    other_key,
    {{ basketry.cast_to_float('line_count / sum(line_count) over (partition by snapshot_id, position)') }}
        as probability
from most_frequent
