-- product_tokens, with each token's products split in the order of their names into blocks of bounded size. Only
-- products in one block are compared, which keeps the number of pairs linear in the size of the catalogue.
{% set PAIR_BUDGET = 5e6 %}
{% set MIN_BLOCK_SIZE = 10 %}
with size as (
    select greatest({{ basketry.divide(PAIR_BUDGET, 'count(*)') }}, {{ MIN_BLOCK_SIZE }}) as block_size
    from {{ ref('product_tokens') }}
),

numbered as (
    select
        tokens.*,
        count(*) over (partition by tokens.token) as product_count,
        row_number() over (partition by tokens.token order by catalogue.name, tokens.product_key) as product_number
    from {{ ref('product_tokens') }} as tokens
    inner join {{ ref('catalogue') }} as catalogue on tokens.product_key = catalogue.product_key
)

select
    numbered.product_key,
    numbered.weight,
    size.block_size,
    cast(dense_rank() over (order by numbered.token) as int) as token_key,
    {{ basketry.floor_to_int(
        '(numbered.product_number - 1) * ceil(numbered.product_count / size.block_size) / numbered.product_count'
    ) }} as block_index
from numbered
cross join size
where numbered.product_count > 1
