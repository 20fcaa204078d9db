-- One row per known user, as of today: the rankers' features, and some that only analysts need.
with users as (
    select
        user_id,
        profile_id as query_id
    from {{ ref('profiles') }}
    where snapshot_id = 0 and user_key > 0
),

categories as (
    select
        query_id,
        cast(count(*) as int) as distinct_categories,
        round(ln(sum(lines_per_order)) - sum(lines_per_order * ln(lines_per_order)) / sum(lines_per_order), 6)
            as category_entropy
    from {{ ref('user_group_affinity') }}
    where group_key in (select slots.category from {{ ref('product_slots') }} as slots)
    group by all
),

prices as (
    select
        query_id,
        median(nullif(price, 0)) as median_price_paid
    from {{ ref('past_purchases') }}
    where query_id in (select users.query_id from users)
    group by all
)

select
    *,
    1 - reorder_rate as variety
from users
inner join {{ ref('user_stats') }} using (query_id)
left join categories using (query_id)
left join prices using (query_id)
