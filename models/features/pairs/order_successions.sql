{{ config(meta={'tasks': ['next_basket']}) }}
-- One row per group snapshot, product and best-seller that tends to be in the order after one that held it. A large
-- shop's counts come from a sample of its users.
{% set BEST_SELLER_COUNT = 300 %}
with lines as (
    select *
    from {{ ref('basket_lines') }}
    where user_key <= (select last_sampled_user from {{ ref('plan') }})
),

later_lines as (
    select
        periods.snapshot_id,
        lines.basket_key,
        lines.product_key,
        lines.weight / {{ basketry.decay('periods.snapshot_id', 20) }} as weight
    from lines
    inner join {{ ref('snapshot_periods') }} as periods on lines.period = periods.period
    inner join {{ ref('product_ranks') }} as ranks
        on periods.snapshot_id = ranks.snapshot_id and lines.product_key = ranks.product_key
    where periods.is_group_snapshot and ranks.best_seller_rank <= {{ BEST_SELLER_COUNT }}
),

summed as (
    select
        later_lines.snapshot_id,
        lines.product_key,
        later_lines.product_key as other_key,
        {{ basketry.cast_to_float('sum(later_lines.weight / sqrt(lines.order_size))') }} as weight
    from later_lines
    inner join lines on later_lines.basket_key - 1 = lines.basket_key
    group by all
)

select
    snapshot_id,
    product_key,
    other_key,
    {{ basketry.cast_to_float('weight / (sum(weight) over (partition by snapshot_id, product_key) + 2)') }} as share
from summed
qualify
    row_number() over (partition by snapshot_id, product_key order by weight desc, other_key asc)
    <= {{ basketry.get_neighbour_count() }}
