{{ config(materialized='view', meta={'grain': ['query_id'], 'group': 'context', 'tasks': ['next_basket', 'cart']}) }}
-- One row per query: when it is asked, as far as the live queries know that.
select
    query_id,
    elapsed_days,
    weekday,
    hour
from {{ ref('queries') }}
