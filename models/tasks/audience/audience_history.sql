{{ config(materialized='view') }}
-- One row per window and known user's purchase before its cutoff. Features see purchases only through this model.
select
    windows.window_id,
    purchases.user_key,
    purchases.product_key,
    windows.cutoff_day - purchases.day as days_ago,
    {{ basketry.decay('windows.cutoff_day - purchases.day', 90) }} as weight,
    purchases.purchase_number = 1 as is_first,
    purchases.quantity,
    purchases.price,
    purchases.order_size,
    purchases.user_key <= windows.last_sampled_user as is_sampled
from {{ ref('purchases') }} as purchases
inner join {{ ref('audience_windows') }} as windows on purchases.day < windows.cutoff_day
where not purchases.is_guest and purchases.user_key <= windows.last_user
