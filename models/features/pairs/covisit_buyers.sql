{{ config(meta={'partition_by': 'product', 'tasks': ['session']}) }}
-- One row per product and co-visited neighbour that enough distinct users have visited together, as of today.
with frequent as (
    select cast(product_key as bigint) * 2147483648 + other_key as pair_key
    from {{ ref('covisits') }}
    where
        snapshot_id = 0
        and visits >= {{ basketry.get_min_buyer_count() }}
        and {{ basketry.in_key_partition('product_key') }}
),

buyers as (
    select distinct
        firsts.product_key,
        seconds.product_key as other_key,
        firsts.user_key
    from {{ ref('visit_products') }} as firsts
    inner join {{ ref('visit_products') }} as seconds on firsts.visit_key = seconds.visit_key
    where
        {{ basketry.in_key_partition('firsts.product_key') }}
        and firsts.period < (select paired_periods from {{ ref('plan') }})
        and cast(firsts.product_key as bigint) * 2147483648 + seconds.product_key in (select pair_key from frequent)
)

select
    product_key,
    other_key,
    cast(count(*) as int) as buyer_count
from buyers
group by all
having count(*) >= {{ basketry.get_min_buyer_count() }}
