-- Which products suit a subscription, and at what interval? Those that most buyers come back for.
select
    name,
    buyers,
    round(1 - one_time_buyer_share, 2) as returning_buyer_share,
    round(reorder_rate, 2) as reorder_rate,
    round(mean_gap_days) as mean_gap_days
from {{ ref('product_features') }}
where buyers >= 20
order by one_time_buyer_share asc, product_id asc
limit 25
