-- One row per group snapshot, product and each of the products most often added to the cart straight after it.
{% set SUCCESSOR_COUNT = 100 %}
with successions as (
    select
        period,
        user_key,
        product_key,
        lead(product_key) over (partition by basket_key order by position, product_key) as other_key
    from {{ ref('basket_lines') }}
    where position is not null
),

counts as (
    select
        periods.snapshot_id,
        successions.product_key,
        successions.other_key,
        cast(count(*) as int) as transitions,
        cast(count(distinct successions.user_key) as int) as buyer_count
    from successions
    inner join {{ ref('snapshot_periods') }} as periods on successions.period = periods.period
    where
        successions.other_key is not null
        and periods.is_group_snapshot
        and (periods.snapshot_id = 0 or {{ basketry.is_used('markov_scores') }})
    group by all
),

successors as (
    select *
    from counts
    qualify
        row_number() over (partition by snapshot_id, product_key order by transitions desc, other_key asc)
        <= {{ SUCCESSOR_COUNT }}
)

select
    *,
    {{ basketry.cast_to_float('transitions / sum(transitions) over (partition by snapshot_id, product_key)') }}
        as probability
from successors
