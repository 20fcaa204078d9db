-- One row per snapshot and named product that was on offer, with its recent orders relative to the mean. A product
-- without events counts as average. If every named product has events by today, the catalogue may have been derived
-- from them. Being in it would then reveal a later sale, so a backtest leaves out the products that have no event yet.
with named as (
    select distinct product_key
    from {{ ref('product_tokens') }}
),

demand as (
    select
        snapshots.snapshot_id,
        named.product_key,
        totals.orders_fast,
        totals.product_key is null as is_new
    from {{ ref('snapshots') }} as snapshots
    cross join named
    left join {{ ref('product_totals') }} as totals
        on snapshots.snapshot_id = totals.snapshot_id and named.product_key = totals.product_key
)

select
    snapshot_id,
    product_key,
    is_new,
    {{ basketry.cast_to_float(
        'coalesce(' ~ basketry.divide('orders_fast', 'avg(orders_fast) over (partition by snapshot_id)') ~ ', 1)'
    ) }} as relative_demand
from demand
where not is_new or (select bool_or(today.is_new) from demand as today where today.snapshot_id = 0)
