-- The shop's own orders under Basketry's column names. The columns that it lacks are left out.
select
    customer as user_id,
    sku as product_id,
    sold_on as occurred_at,
    receipt as order_id,
    units as quantity
from {{ ref('till_lines') }}
where status = 'paid'
