-- One row per eligible product: the reason that holds for any user today. A claim of popularity needs enough distinct
-- users in the latest periods, and a rank that is high for the size of the catalogue or category.
{% set MAX_BEST_SELLER_RANK = 100 %}
{% set MAX_BEST_SELLER_SHARE = 0.25 %}
{% set MAX_RANK_IN_CATEGORY = 5 %}
{% set MAX_SHARE_OF_CATEGORY = 0.5 %}
{% set MIN_RISING_TREND = 1.5 %}
{% set RECENT_PERIODS = 4 %}
with ranked as (
    select
        ranks.product_key,
        ranks.best_seller_rank <= least(
            {{ MAX_BEST_SELLER_RANK }}, ceil(count(*) over () * {{ MAX_BEST_SELLER_SHARE }})
        ) as is_top_seller,
        categories.rank_in_category <= least(
            {{ MAX_RANK_IN_CATEGORY }},
            ceil(count(*) over (partition by categories.category) * {{ MAX_SHARE_OF_CATEGORY }})
        ) as is_top_of_category,
        stats.sales_last_period,
        stats.trend
    from {{ ref('product_ranks') }} as ranks
    left join {{ ref('product_stats') }} as stats on stats.snapshot_id = 0 and ranks.product_key = stats.product_key
    left join {{ ref('product_categories') }} as categories
        on categories.snapshot_id = 0 and ranks.product_key = categories.product_key
    where ranks.snapshot_id = 0
),

claims as (
    select
        product_key,
        case
            when is_top_seller and sales_last_period > 0 then 'best_seller'
            when is_top_seller then 'popular'
            when trend >= {{ MIN_RISING_TREND }} then 'rising'
            when is_top_of_category then 'popular_in_category'
        end as reason_code
    from ranked
),

supported as (
    select events.product_key
    from {{ ref('period_events') }} as events
    inner join claims on events.product_key = claims.product_key
    where
        events.period < {{ RECENT_PERIODS }}
        and (events.event_type = 'order' or claims.reason_code = 'popular' and events.event_type != 'return')
        and claims.reason_code is not null
    group by events.product_key
    having count(distinct events.user_key) >= {{ basketry.get_min_buyer_count() }}
)

select
    claims.product_key,
    case when supported.product_key is null then 'in_range' else claims.reason_code end as reason_code,
    case
        when supported.product_key is not null and claims.reason_code = 'popular_in_category' then claims.product_key
        else 0
    end
        as first_parameter
from claims
left join supported on claims.product_key = supported.product_key
