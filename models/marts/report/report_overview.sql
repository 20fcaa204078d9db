{{ config(schema='internal') }}
-- One row: the size and dates of the shop's data.
with products as (
    select
        count(*) as product_count,
        coalesce(sum(orders), 0) as purchase_count,
        coalesce(sum(clicks), 0) as click_count
    from {{ ref('product_totals') }}
    where snapshot_id = 0
)

select
    products.*,
    settings.is_dated,
    settings.as_of,
    settings.horizon_days,
    settings.control_share,
    plan.period_days,
    plan.visitors as visitor_count,
    case when settings.is_dated then date '1970-01-01' + plan.first_day end as starts_on,
    plan.visitors / greatest(plan.last_sampled_user, 1) as sample_weight,
    (select count(*) from {{ ref('user_index') }} where not is_guest and event_count > 0) as user_count,
    (select count(*) from {{ ref('orders') }}) as order_count,
    (select median(order_value) from {{ ref('report_orders') }} where order_value > 0) as median_order_value
from products
cross join {{ ref('settings') }} as settings
cross join {{ ref('plan') }} as plan
