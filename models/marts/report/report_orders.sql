{{ config(schema='internal') }}
-- One row per order of a sampled user. The last complete month is 1 month ago.
with totals as (
    select
        user_key,
        order_index,
        count(*) as purchase_count,
        count(case when purchase_number > 1 then 1 end) as reorder_count,
        count(price) as priced_count,
        sum(quantity * price) as order_value
    from {{ ref('report_purchases') }}
    group by all
)

select
    totals.*,
    orders.is_guest,
    orders.period,
    orders.gap_days,
    orders.weekday,
    orders.hour,
    orders.channel,
    case when settings.is_dated then date '1970-01-01' + orders.day end as ordered_on,
    (year(settings.as_of) - year(ordered_on)) * 12 + month(settings.as_of) - month(ordered_on) as months_ago
from totals
inner join {{ ref('orders') }} as orders
    on totals.user_key = orders.user_key and totals.order_index = orders.order_index
cross join {{ ref('settings') }} as settings
