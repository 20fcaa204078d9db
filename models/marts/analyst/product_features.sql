-- One row per product that has had an event, as of today: the rankers' features, and some that only analysts need.
{% set SEASON_DAYS = 21 %}
with names as (
    select
        product_id,
        name,
        category,
        department,
        product_key
    from {{ ref('catalogue') }}
),

details as (
    select
        product_key,
        avg(position) as mean_position,
        median(case when days_ago <= 91 or days_ago is null then nullif(price, 0) end) as median_price,
        {{ basketry.divide("count(case when event_type = 'return' then 1 end)", 'count(order_index)') }} as return_rate,
        {{ basketry.divide('count(order_index)', 'max(count(order_index)) over ()') }} as popularity,
        rank() over (order by count(order_index) desc) as popularity_rank,
        (nullif(count(case when days_ago between 364 - {{ SEASON_DAYS }} and 363 then order_index end), 0) / 3 + 1)
        / (count(case when days_ago between 364 and 363 + 2 * {{ SEASON_DAYS }} then order_index end) / 6 + 1)
            as season_lift
    from {{ ref('period_events') }}
    group by product_key
)

select *
from names
inner join {{ ref('product_stats') }} using (product_key)
inner join details using (product_key)
left join {{ ref('product_funnel') }} using (snapshot_id, product_key)
where snapshot_id = 0
