{{ config(tags='evidence') }}
-- One row per ranked list of all products, strategy and kind of test label: its share of the labels, and how many of
-- them the list found.
with kinds as (
    select
        labels.*,
        queries.task,
        case
            when users.order_count = 0 then 'by a new user'
            when labels.is_repeat then 'repeat'
            when totals.product_key is null then 'of a new product'
            else 'new to the user'
        end as kind
    from {{ ref('labels') }} as labels
    inner join {{ ref('held_out_queries') }} as queries on labels.query_id = queries.query_id
    inner join {{ ref('user_stats') }} as users on queries.profile_id = users.query_id
    left join {{ ref('product_totals') }} as totals
        on queries.snapshot_id = totals.snapshot_id and labels.product_key = totals.product_key
    where queries.fold = 'test'
),

counts as (
    select
        lists.list,
        strategies.strategy,
        kinds.kind,
        count(*) as labels,
        count(hits.query_id) as hits,
        lists.task
    from kinds
    inner join {{ ref('lists') }} as lists
        on kinds.task = lists.task and kinds.outcome = lists.outcome and lists.scope = 'all'
    inner join {{ ref('evaluated_strategies') }} as strategies
        on lists.task = strategies.task and lists.list = strategies.list
    left join {{ ref('backtest_lists') }} as hits
        on
            hits.is_hit
            and kinds.query_id = hits.query_id
            and kinds.product_key = hits.product_key
            and lists.list = hits.list
            and strategies.strategy = hits.strategy
    where strategies.only_fold is distinct from 'validation'
    group by all
)

select
    *,
    labels / sum(labels) over (partition by task, list, strategy) as label_share,
    hits / labels as recall
from counts
