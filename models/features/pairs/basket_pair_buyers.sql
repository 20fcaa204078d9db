{{ config(meta={'partition_by': 'product'}) }}
-- One row per pair of products, lower key first, that enough distinct users have bought together, as of today.
with frequent as (
    select
        product_key,
        other_key
    from {{ ref('basket_pairs') }}
    where
        snapshot_id = 0
        and baskets >= {{ basketry.get_min_buyer_count() }}
        and {{ basketry.in_key_partition('product_key') }}
),

lines as (
    select *
    from {{ ref('paired_lines') }}
    where {{ basketry.in_key_partition('product_key') }}
),

-- With one key for a pair, no engine can join a product's lines to all its pairs before it matches the baskets.
buyers as (
    select distinct
        firsts.product_key,
        seconds.product_key as other_key,
        firsts.user_key
    from lines as firsts
    inner join {{ ref('paired_lines') }} as seconds
        on firsts.basket_key = seconds.basket_key and firsts.product_key < seconds.product_key
    where
        cast(firsts.product_key as bigint) * 2147483648 + seconds.product_key
        in (select cast(frequent.product_key as bigint) * 2147483648 + frequent.other_key from frequent)
)

select
    product_key,
    other_key,
    cast(count(*) as int) as buyer_count
from buyers
group by all
having count(*) >= {{ basketry.get_min_buyer_count() }}
