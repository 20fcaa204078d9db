-- One row per validation or test query and list that has something to find: how many products.
select
    labels.query_id,
    lists.list,
    cast(count(*) as int) as label_count
from {{ ref('labels') }} as labels
inner join {{ ref('query_index') }} as queries on labels.query_id = queries.query_id
inner join {{ ref('lists') }} as lists on queries.task = lists.task and labels.outcome = lists.outcome
where queries.fold in ('validation', 'test') and {{ basketry.is_in_scope('lists.scope', 'labels.is_repeat') }}
group by all
