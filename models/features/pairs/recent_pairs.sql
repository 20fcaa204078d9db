{{ config(meta={'tasks': [], 'optional_tasks': ['next_period'], 'extra': 'neighbours'}) }}
-- One row per snapshot, product and each of the products most alike in who bought them recently: among each user's
-- latest distinct products, the cosine of pairs that were seen at least twice.
{% set WINDOW_DAYS = 45 %}
{% set PRODUCTS_PER_USER = 8 %}
{% set NEIGHBOUR_COUNT = 10 %}
with recent as (
    select
        snapshot_id,
        user_key,
        product_key,
        max(timestamp_ms) as timestamp_ms
    from {{ ref('population') }}
    where event_type = 'order' and periods_ago <= {{ WINDOW_DAYS }} and days_ago <= {{ WINDOW_DAYS }}
    group by all
),

latest as (
    select *
    from recent
    qualify
        row_number() over (partition by snapshot_id, user_key order by timestamp_ms desc, product_key asc)
        <= {{ PRODUCTS_PER_USER }}
),

counted as (
    select
        *,
        count(*) over (partition by snapshot_id, product_key) as buyer_count
    from latest
),

pairs as (
    select
        firsts.snapshot_id,
        firsts.product_key,
        seconds.product_key as other_key,
        cast(count(*) as int) as buyer_count,
        {{ basketry.cast_to_float('count(*) / sqrt(max(firsts.buyer_count) * max(seconds.buyer_count))') }} as cosine
    from counted as firsts
    inner join counted as seconds
        on
            firsts.snapshot_id = seconds.snapshot_id
            and firsts.user_key = seconds.user_key
            and firsts.product_key != seconds.product_key
    group by all
    having count(*) >= 2
)

select *
from pairs
qualify
    row_number() over (partition by snapshot_id, product_key order by cosine desc, other_key asc)
    <= {{ NEIGHBOUR_COUNT }}
