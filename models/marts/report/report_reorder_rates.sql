{{ config(schema='internal') }}
-- One row per dimension and label with enough distinct users: the share of purchases that the user had made before,
-- first orders aside. It is the mean of the users' own rates, so that one large buyer can't make a peak.
with user_rates as (
    select
        'weekday_hour' as dimension,
        cast(weekday * 24 + hour - hour % 3 as string) as label,
        sum(reorder_count) / sum(purchase_count) as rate
    from {{ ref('report_orders') }}
    where order_index > 1 and not is_guest
    group by user_key, weekday * 24 + hour - hour % 3
    union all
    select
        'department' as dimension,
        catalogue.department as label,
        avg(case when purchases.purchase_number > 1 then 1 else 0 end) as rate
    from {{ ref('report_purchases') }} as purchases
    inner join {{ ref('catalogue') }} as catalogue on purchases.product_key = catalogue.product_key
    where purchases.order_index > 1 and not purchases.is_guest and not catalogue.is_blocked
    group by purchases.user_key, catalogue.department
)

select
    dimension,
    label,
    count(*) as user_count,
    round(avg(rate), 6) as rate
from user_rates
where label is not null
group by all
having count(*) >= {{ basketry.get_min_buyer_count() }}
