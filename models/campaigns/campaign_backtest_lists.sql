{{ config(meta={'partition_by': 'held_out_query'}) }}
-- One row per test query, ranked list, rule and rank, in the shape of backtest_lists: the rule is the strategy.
select
    entries.query_id,
    entries.list,
    entries.rule as strategy,
    entries.list_rank,
    entries.product_key,
    labels.query_id is not null as is_hit
from {{ ref('campaign_entries') }} as entries
inner join {{ ref('queries') }} as queries on entries.query_id = queries.query_id
inner join {{ ref('lists') }} as lists on queries.task = lists.task and entries.list = lists.list
left join {{ ref('labels') }} as labels
    on
        entries.query_id = labels.query_id
        and lists.outcome = labels.outcome
        and entries.product_key = labels.product_key
