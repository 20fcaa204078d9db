-- One row per user who was assigned before today: their totals since then, and in the 91 days before.
with assigned as (
    select
        user_key,
        is_control,
        assigned_on - date '1970-01-01' as assigned_day
    from run_assignments
    where assigned_on < (select as_of from settings)
),

totals as (
    select
        user_key,
        count(distinct order_index) filter (where day >= assigned_day) as orders,
        count(distinct order_index) filter (where day < assigned_day) as orders_before,
        sum(quantity::double * price) filter (where day >= assigned_day) as revenue,
        sum(quantity::double * price) filter (where day < assigned_day) as revenue_before
    from assigned
    inner join purchases using (user_key)
    where day >= assigned_day - 91 and day >= (select min(assigned_day) - 91 from assigned)
    group by user_key
)

select
    is_control,
    (select as_of_day from settings) - assigned_day as day_count,
    coalesce(orders, 0)::double as orders,
    coalesce(orders_before, 0)::double as orders_before,
    coalesce(revenue, 0) as revenue,
    coalesce(revenue_before, 0) as revenue_before
from assigned
left join totals using (user_key)
order by user_key
