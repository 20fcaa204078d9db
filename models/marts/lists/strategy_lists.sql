{{ config(materialized='view') }}
-- One row per list that SQL makes and rank. The variant and category rules apply before the cut to list_size. Only
-- the rows that a rule concerns are sorted for it.
{% set by_list = 'query_id, list, strategy' %}
{% set by_score = 'order by score desc, product_key asc' %}
with scored as (
    select
        scores.*,
        case
            when scores.is_varied and settings.one_per_variant_group and catalogue.variant_group is not null
                then catalogue.variant_key
        end as variant_key,
        case when scores.is_varied and settings.max_per_category is not null then catalogue.category_key end
            as category_key
    from {{ ref('strategy_scores') }} as scores
    inner join {{ ref('catalogue') }} as catalogue on scores.product_key = catalogue.product_key
    cross join {{ ref('settings') }} as settings
),

one_per_variant as (
    select * from scored where variant_key is null
    union all
    select * from scored
    where variant_key is not null
    qualify row_number() over (partition by {{ by_list }}, variant_key {{ by_score }}) = 1
),

capped as (
    select * from one_per_variant where category_key is null
    union all
    select * from one_per_variant
    where category_key is not null
    qualify
        row_number() over (partition by {{ by_list }}, category_key {{ by_score }})
        <= (select max_per_category from {{ ref('settings') }})
)

select
    {{ by_list }},
    cast(row_number() over (partition by {{ by_list }} {{ by_score }}) as int) as list_rank,
    product_key,
    {{ basketry.cast_to_float('score') }} as score,
    cast(null as float) as probability
from capped
qualify list_rank <= (select list_size from {{ ref('settings') }})
