-- How fast do best-sellers change? The share of each period's top 100 that was not in the period before's.
with top_products as (
    select
        periods_ago,
        product_key
    from {{ ref('population') }}
    where snapshot_id = 0 and event_type = 'order'
    group by periods_ago, product_key
    qualify row_number() over (partition by periods_ago order by count(*) desc, product_key asc) <= 100
)

select
    later.periods_ago,
    round(1 - count(earlier.product_key) / count(*), 2) as turnover
from top_products as later
left join top_products as earlier
    on later.periods_ago + 1 = earlier.periods_ago and later.product_key = earlier.product_key
group by later.periods_ago
qualify later.periods_ago < max(later.periods_ago) over ()
order by later.periods_ago
