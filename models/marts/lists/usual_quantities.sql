{{ config(meta={'partition_by': 'profile'}) }}
-- One row per profile of today and product that its user has ever bought in a quantity other than 1: the lower median,
-- which is a quantity that they did buy.
with lines as (
    select
        queries.query_id,
        purchases.product_key,
        purchases.quantity
    from {{ ref('queries') }} as queries
    inner join {{ ref('purchases') }} as purchases on queries.user_key = purchases.user_key
    where queries.snapshot_id = 0 and exists (select 1 from {{ ref('purchases') }} as others where others.quantity != 1)
)

select
    query_id,
    product_key,
    {{ basketry.cast_to_float('percentile_disc(0.5) within group (order by quantity)') }} as usual_quantity
from lines
group by query_id, product_key
having bool_or(quantity != 1)
