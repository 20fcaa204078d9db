{{ config(schema='internal') }}
-- One row per ranking and product with enough distinct users: the best-sellers, those of each third of the prices, and
-- the risers. A riser's value is its latest period's orders less what its share of the three before predicts.
{% set SHORTLIST_SIZE = 40 %}
{% set PRODUCT_COUNT = 8 %}
{% set MIN_RISE = 1.5 %}
with totals as (
    select
        product_key,
        usual_price,
        orders_1 as latest_orders,
        case when sum(orders) over () > 0 then orders else clicks end as demand,
        {{ basketry.divide('(orders_4 - orders_1) * sum(orders_1) over ()', 'sum(orders_4 - orders_1) over ()') }}
            as expected_orders
    from {{ ref('product_totals') }}
    where snapshot_id = 0
),

scored as (
    select 'best_sellers' as ranking, demand as value, * from totals
    union all
    select 'price_band_' || cast(ntile(3) over (order by usual_price, product_key) as string) as ranking,
        demand as value, *
    from totals
    where usual_price is not null and exists (select 1 from {{ ref('report_products') }} where image is not null)
    union all
    select 'risers' as ranking, round(latest_orders - expected_orders) as value, *
    from totals
    where latest_orders >= {{ MIN_RISE }} * expected_orders and (select is_dated from {{ ref('settings') }})
),

shortlist as (
    select scored.*, products.name, products.image
    from scored
    inner join {{ ref('report_products') }} as products on scored.product_key = products.product_key
    where scored.value > 0
    qualify row_number() over (partition by scored.ranking order by scored.value desc, scored.product_key asc)
        <= {{ SHORTLIST_SIZE }}
),

buyers as (
    select
        product_key,
        count(*) as user_count,
        count(case when latest_period = 0 then 1 end) as latest_user_count
    from (
        select product_key, min(period) as latest_period
        from {{ ref('timeline') }}
        where
            product_key in (select shortlist.product_key from shortlist)
            and event_type = case when exists (select 1 from {{ ref('orders') }}) then 'order' else 'click' end
        group by product_key, user_key
    ) as pairs
    group by all
),

counted as (
    select
        shortlist.*,
        case shortlist.ranking when 'risers' then buyers.latest_user_count else buyers.user_count end as user_count
    from shortlist
    inner join buyers on shortlist.product_key = buyers.product_key
)

select
    *,
    row_number() over (partition by ranking order by value desc, product_key asc) as product_rank
from counted
where user_count >= {{ basketry.get_min_buyer_count() }}
qualify product_rank <= {{ PRODUCT_COUNT }}
