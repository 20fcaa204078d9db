-- What is this user due to buy? The products whose usual gap has nearly run out, and hasn't been tripled.
with chosen as (
    -- The user with the most orders. For another, write: select 'their id' as user_id
    select user_id
    from {{ ref('user_features') }}
    order by order_count desc, user_id asc
    limit 1
)

select
    habits.user_id,
    habits.name,
    habits.times_ordered,
    habits.days_since_last,
    round(habits.mean_gap_days, 1) as mean_gap_days,
    round(habits.due_ratio, 2) as due_ratio
from {{ ref('user_product_features') }} as habits
inner join chosen on habits.user_id = chosen.user_id
where habits.due_ratio between 0.7 and 3
order by habits.times_ordered desc, habits.product_id asc
