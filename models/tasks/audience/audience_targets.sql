-- One row per window and product to find buyers for: today those requested, and in the past a sample of each kind. The
-- sample favours recent sales, which are a feature, so it biases no probability. A new product is known only by its
-- first sale, so its probabilities hold for a product that does go on sale.
{% set MAX_SLOW_BUYERS = 15 %}
{% set PRODUCTS_PER_KIND = 200 %}
{% set ESTABLISHED_PRODUCTS = 50 %}
with products as (
    select window_id, product_key from {{ ref('audience_product_stats') }} where window_id > 0
    union
    select window_id, product_key from {{ ref('audience_labels') }}
    union
    select 0 as window_id, product_key from {{ source('results', 'audience_requests') }} where is_live
),

described as (
    select
        products.*,
        case
            when stats.buyer_count is null then 'new'
            when stats.buyer_count <= {{ MAX_SLOW_BUYERS }} then 'slow'
            else 'established'
        end as kind,
        coalesce(stats.buyer_count, 0) as buyer_count,
        coalesce(stats.recent_buyers, 0) as recent_buyers,
        stats.days_since_last_sale,
        stats.days_on_sale / windows.history_days as age_share,
        ln(nullif(greatest(coalesce(stats.mean_price, catalogue.price), 0), 0)) as log_price,
        {{ basketry.mix_hash('catalogue.product_hash', 'windows.cutoff_day') }} as draw,
        windows.bucket_count
    from products
    inner join {{ ref('audience_windows') }} as windows on products.window_id = windows.window_id
    inner join {{ ref('catalogue') }} as catalogue on products.product_key = catalogue.product_key
    left join {{ ref('audience_product_stats') }} as stats
        on products.window_id = stats.window_id and products.product_key = stats.product_key
)

select
    *,
    draw % bucket_count as bucket
from described
qualify
    window_id = 0
    or row_number() over (partition by window_id, kind order by draw / (recent_buyers + 0.1e0), product_key)
    <= case when kind = 'established' then {{ ESTABLISHED_PRODUCTS }} else {{ PRODUCTS_PER_KIND }} end
