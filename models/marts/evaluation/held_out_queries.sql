{{ config(schema='internal') }}
-- One row per validation or test query: its weight, and the segment of users that it is in.
select
    cuts.query_id,
    cuts.task,
    cuts.fold,
    cuts.snapshot_id,
    cuts.profile_id,
    cuts.user_key,
    cuts.user_id,
    cuts.weight,
    case
        when tasks.basket_kind = 'visit'
            then case
                when coalesce(cart.events, 0) <= 1 then '1 event so far'
                when cart.events <= 5 then '2 to 5 events so far'
                else 'over 5 events so far'
            end
        when users.order_count = 0 then 'no earlier order'
        when not settings.is_dated
            then case
                when users.order_count <= 3 then '1 to 3 orders'
                when users.order_count <= 10 then '4 to 10 orders'
                else 'over 10 orders'
            end
        when users.days_since_last_order > 90 then 'nothing in 90 days'
        when users.days_since_last_order > 45 then 'dormant over 45 days'
        when users.units_90_days >= 15 then '15 or more units in 90 days'
        when users.units_90_days >= 5 then '5 to 14 units in 90 days'
        else 'under 5 units in 90 days'
    end as segment
from {{ ref('query_cuts') }} as cuts
inner join {{ ref('task_plans') }} as tasks on cuts.task = tasks.task
inner join {{ ref('user_stats') }} as users on cuts.profile_id = users.query_id
left join {{ ref('cart_stats') }} as cart on cuts.query_id = cart.query_id
cross join {{ ref('settings') }} as settings
where cuts.fold in ('validation', 'test')
