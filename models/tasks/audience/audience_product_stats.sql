-- One row per window and product that a sampled user has bought.
select
    window_id,
    product_key,
    cast(count(case when is_first then 1 end) as int) as buyer_count,
    {{ basketry.cast_to_float('sum(weight)') }} as weight_sum,
    cast(count(case when is_first and days_ago <= 28 then 1 end) as int) as recent_buyers,
    min(days_ago) as days_since_last_sale,
    max(days_ago) as days_on_sale,
    {{ basketry.cast_to_float('avg(price)') }} as mean_price
from {{ ref('audience_history') }}
where is_sampled
group by all
