{{ config(schema='internal', meta={'partition_by': 'held_out_query'}) }}
-- One row per validation or test query, list, strategy and rank, marked as a hit or not. "None" is a hit where
-- nothing was reordered. A ranked list counts only where there is something to find.
select
    entries.query_id,
    entries.list,
    entries.strategy,
    entries.list_rank,
    entries.product_key,
    labels.is_repeat,
    case
        when entries.product_key is null then label_counts.query_id is null else labels.query_id is not null
    end as is_hit
from {{ ref('list_entries') }} as entries
inner join {{ ref('queries') }} as queries on entries.query_id = queries.query_id
inner join {{ ref('lists') }} as lists on queries.task = lists.task and entries.list = lists.list
left join {{ ref('labels') }} as labels
    on
        entries.query_id = labels.query_id
        and lists.outcome = labels.outcome
        and entries.product_key = labels.product_key
left join {{ ref('label_counts') }} as label_counts
    on entries.query_id = label_counts.query_id and entries.list = label_counts.list
where queries.fold in ('validation', 'test') and (lists.is_set or label_counts.query_id is not null)
