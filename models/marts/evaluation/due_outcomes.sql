{{ config(schema='internal', meta={'partition_by': 'held_out_query', 'tasks': ['next_period']}) }}
-- One row per validation or test query and product that a reminder may name, and whether it was bought.
select
    due.*,
    queries.weight,
    labels.query_id is not null as is_hit
from {{ ref('due_products') }} as due
inner join {{ ref('held_out_queries') }} as queries on due.query_id = queries.query_id
left join {{ ref('labels') }} as labels on due.query_id = labels.query_id and due.product_key = labels.product_key
