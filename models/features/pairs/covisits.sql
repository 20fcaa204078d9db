{{ config(meta={'partition_by': 'product', 'tasks': ['session']}) }}
-- One row per snapshot, seed product and neighbour: every co-visitation weight, as a rate per visit of the product.
-- A pair counts once a visit, at the smallest distance between the products' first and last events.
{% set DAY_MS = 86400000 %}
{% set BUY_TO_BUY_DAYS = 14 %}
{% set NEAR_MS = 120000 %}
{% set PRIOR_VISITS = 3 %}
{% set WEIGHTS = ['click', 'buy', 'buy_to_buy', 'forward', 'next_step', 'near_in_steps', 'near_in_time'] %}
with firsts as (
    select
        periods.snapshot_id,
        products.*,
        -- A visit's click weight rises from 1 on the first day to 4 at the cutoff.
        1 + 3 * (products.timestamp_ms / {{ DAY_MS }} - plan.first_day) / (periods.cutoff_day - plan.first_day) as rise
    from {{ ref('visit_products') }} as products
    inner join {{ ref('snapshot_periods') }} as periods on products.period = periods.period
    inner join {{ ref('snapshot_seeds') }} as seeds
        on periods.snapshot_id = seeds.snapshot_id and products.product_key = seeds.product_key
    cross join {{ ref('plan') }} as plan
    where periods.periods_ago < plan.paired_periods and {{ basketry.in_key_partition('products.product_key') }}
),

pairs as (
    select
        firsts.snapshot_id,
        firsts.product_key,
        seconds.product_key as other_key,
        firsts.rise,
        seconds.weight,
        abs(seconds.timestamp_ms - firsts.timestamp_ms) as distance_ms,
        cast(distance_ms < {{ DAY_MS }} as int) as is_same_day,
        cast(firsts.weight > 1 and seconds.weight > 1 and distance_ms < {{ BUY_TO_BUY_DAYS * DAY_MS }} as int)
            as is_buy_to_buy,
        cast(seconds.last_step > firsts.first_step as int) as is_forward,
        cast(
            seconds.first_step - 1 in (firsts.first_step, firsts.last_step)
            or seconds.last_step - 1 in (firsts.first_step, firsts.last_step) as int
        ) as is_next,
        least(
            abs(seconds.first_step - firsts.first_step), abs(seconds.first_step - firsts.last_step),
            abs(seconds.last_step - firsts.first_step), abs(seconds.last_step - firsts.last_step)
        ) as distance_steps
    from firsts
    inner join {{ ref('visit_products') }} as seconds
        on firsts.visit_key = seconds.visit_key and firsts.product_key != seconds.product_key
),

sums as (
    select
        snapshot_id,
        product_key,
        other_key,
        cast(sum(is_same_day) as int) as visits,
        sum(is_same_day * rise) as click,
        sum(is_same_day * weight) as buy,
        sum(is_buy_to_buy) as buy_to_buy,
        sum(is_same_day * is_forward / sqrt(distance_steps)) as forward,
        sum(is_same_day * is_next) as next_step,
        sum(1 / distance_steps) as near_in_steps,
        sum(1 / (1 + distance_ms / {{ NEAR_MS }})) as near_in_time
    from pairs
    where is_same_day + is_buy_to_buy > 0
    group by all
),

-- One ranking serves all the weights.
strongest as (
    select
        *,
        {{ basketry.cast_to_float('click / 2.5 + buy / 2 + 3 * buy_to_buy + 2 * near_in_steps') }} as strength
    from sums
    qualify
        row_number() over (partition by snapshot_id, product_key order by strength desc, other_key asc)
        <= 2 * {{ basketry.get_neighbour_count() }}
)

select
    strongest.snapshot_id,
    strongest.product_key,
    strongest.other_key,
    strongest.visits,
    products.visits + {{ PRIOR_VISITS }} as smoothed_product_visits,
    {% for name in WEIGHTS + ['strength'] %}
        {{ basketry.cast_to_float('strongest.' ~ name ~ ' / smoothed_product_visits') }} as {{ name }},
    {% endfor %}
    {{ basketry.cast_to_float('strongest.near_in_steps / (others.visits + ' ~ PRIOR_VISITS ~ ')') }} as reverse_near,
    {{ basketry.cast_to_float('strongest.visits / sqrt(cast(products.visits as double) * others.visits)') }} as cosine
from strongest
inner join {{ ref('product_visits') }} as products
    on strongest.snapshot_id = products.snapshot_id and strongest.product_key = products.product_key
inner join {{ ref('product_visits') }} as others
    on strongest.snapshot_id = others.snapshot_id and strongest.other_key = others.product_key
