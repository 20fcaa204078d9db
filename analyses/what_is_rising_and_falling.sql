-- What is rising, and what is falling? The ten products at each end, by the last period against the last four.
with products as (
    select
        *,
        row_number() over (order by trend desc, product_id asc) as from_top,
        row_number() over (order by trend asc, product_id asc) as from_bottom
    from {{ ref('product_features') }}
    where sales_last_4_periods >= 10
)

select
    name,
    sales_last_period,
    sales_last_4_periods / 4 as mean_sales_per_period,
    round(trend, 2) as trend,
    round(discount, 2) as discount
from products
where from_top <= 10 or from_bottom <= 10
order by from_top
