-- What is reordered in each hour of the day? The product that the most users reorder then.
select
    purchases.hour,
    catalogue.product_id,
    catalogue.name,
    count(distinct purchases.user_key) as buyer_count
from {{ ref('population') }} as purchases
inner join {{ ref('catalogue') }} as catalogue on purchases.product_key = catalogue.product_key
where purchases.snapshot_id = 0 and purchases.purchase_number > 1
group by purchases.hour, catalogue.product_id, catalogue.name
having buyer_count >= {{ basketry.get_min_buyer_count() }}
qualify row_number() over (partition by purchases.hour order by buyer_count desc, catalogue.product_id asc) = 1
order by purchases.hour
