-- One row per eligible product, today and in each test snapshot: what the campaign rules do to it for every user.
-- line_value is the revenue, or with margin_weight the margin, of an order line with the product's mean quantity.
{% set MIN_RELATIVE_VALUE = 0.01 %}
{% set MAX_BOOSTED_CANDIDATES = 20 %}
with priced as (
    select
        ranks.snapshot_id,
        ranks.product_key,
        ranks.best_seller_score,
        coalesce(catalogue.price, totals.usual_price) as price,
        catalogue.cost,
        case when totals.units > 0 and totals.orders > 0 then totals.units / totals.orders else 1 end as quantity
    from {{ ref('product_ranks') }} as ranks
    inner join {{ ref('catalogue') }} as catalogue on ranks.product_key = catalogue.product_key
    left join {{ ref('product_totals') }} as totals
        on ranks.snapshot_id = totals.snapshot_id and ranks.product_key = totals.product_key
    where
        ranks.snapshot_id = 0
        or ranks.snapshot_id in (
            select folds.snapshot_id from {{ ref('task_snapshots') }} as folds where folds.fold = 'test'
        )
),

cost_shares as (
    select
        snapshot_id,
        median({{ basketry.divide('cost', 'price') }}) as cost_share
    from priced
    group by snapshot_id
),

valued as (
    select
        priced.*,
        priced.quantity * case
            when settings.margin_weight is null then priced.price
            else priced.price - coalesce(priced.cost, priced.price * cost_shares.cost_share)
        end as line_value,
        coalesce(settings.margin_weight, settings.revenue_weight, 0) as value_weight
    from priced
    inner join cost_shares on priced.snapshot_id = cost_shares.snapshot_id
    cross join {{ ref('settings') }} as settings
),

medians as (
    select
        snapshot_id,
        median(line_value) as line_value
    from valued
    where line_value > 0
    group by snapshot_id
)

select
    valued.snapshot_id,
    valued.product_key,
    {{ basketry.cast_to_float('coalesce(valued.line_value, medians.line_value)') }} as line_value,
    {{ basketry.cast_to_float(
        'power(greatest(coalesce(valued.line_value / medians.line_value, 1), ' ~ MIN_RELATIVE_VALUE ~ '), value_weight)'
    ) }} as value_factor,
    {{ basketry.cast_to_float('coalesce(named.boost_factor, 1)') }} as boost_factor,
    named.pin_rank,
    -- Whether it is scored for every user, even if no candidate source proposes it.
    named.pin_rank is not null or coalesce(named.boost_factor, 1) > 1 and row_number() over (
        partition by valued.snapshot_id
        order by
            case when named.boost_factor > 1 then named.boost_factor * valued.best_seller_score else 0 end desc,
            valued.product_key asc
    ) <= {{ MAX_BOOSTED_CANDIDATES }} as is_candidate
from valued
left join medians on valued.snapshot_id = medians.snapshot_id
left join {{ ref('named_products') }} as named on valued.product_key = named.product_key
