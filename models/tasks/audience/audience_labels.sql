-- One row per past window and first purchase of a product in it.
select
    windows.window_id,
    purchases.product_key,
    purchases.user_key
from {{ ref('purchases') }} as purchases
inner join {{ ref('audience_windows') }} as windows
    on purchases.day >= windows.cutoff_day and purchases.day < windows.cutoff_day + windows.window_days
where purchases.purchase_number = 1 and not purchases.is_guest and purchases.user_key <= windows.last_user
