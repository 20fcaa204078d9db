-- Which regulars are slipping away? Those who have stayed away longer than is usual for them, the furthest first.
select
    user_id,
    order_count,
    round(mean_days_between_orders, 1) as mean_days_between_orders,
    days_since_last_order,
    round(visit_due_ratio, 1) as usual_gaps_away,
    round(mean_spend, 2) as mean_spend
from {{ ref('user_features') }}
where order_count >= 5 and visit_due_ratio > 1
order by visit_due_ratio desc, user_id asc
limit 100
