-- Which categories share an order more often than by chance? Large orders raise every pair's lift.
with lines as (
    select
        purchases.user_key,
        purchases.order_index,
        catalogue.category,
        count(*) over (partition by catalogue.category) as order_count
    from {{ ref('population') }} as purchases
    inner join {{ ref('catalogue') }} as catalogue on purchases.product_key = catalogue.product_key
    where purchases.snapshot_id = 0 and purchases.event_type = 'order'
    group by purchases.user_key, purchases.order_index, catalogue.category
)

select
    firsts.category,
    seconds.category as other_category,
    count(distinct firsts.user_key) as buyer_count,
    round(count(*) / max(firsts.order_count) / max(seconds.order_count) * (select count(*) from {{ ref('orders') }}), 2)
        as lift
from lines as firsts
inner join lines as seconds
    on
        firsts.user_key = seconds.user_key
        and firsts.order_index = seconds.order_index
        and firsts.category < seconds.category
group by firsts.category, seconds.category
having buyer_count >= 30
order by lift desc, firsts.category asc, other_category asc
limit 25
