{{ config(materialized='view') }}
-- Every list, ranked or set, from a ranker or from SQL, in one shape.
select
    query_id,
    list,
    strategy,
    list_rank,
    product_key,
    score,
    probability
from {{ source('results', 'scores') }}
where {{ basketry.in_query_partition('query_id') }} and list in (select lists.list from {{ ref('lists') }} as lists)
union all
select * from {{ ref('strategy_lists') }}
union all
select * from {{ ref('last_order_sets') }}
union all
select
    query_id,
    'due' as list,
    'probability' as strategy,
    cast(row_number() over (partition by query_id order by probability desc, product_key asc) as int) as list_rank,
    product_key,
    probability as score,
    case when is_calibrated then probability end as probability
from {{ ref('due_products') }}
where probability >= (select threshold from {{ ref('published_strategies') }} where list = 'due')
qualify list_rank <= (select list_size from {{ ref('settings') }})
