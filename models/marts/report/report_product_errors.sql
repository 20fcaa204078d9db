{{ config(schema='internal', tags='evidence') }}
-- One row per task and product that the first ten of its main list held, or should have held, for enough distinct test
-- users. It stores ids, so that a product that is blocked after training can be left out.
with main_lists as (
    select
        queries.query_id,
        queries.task,
        queries.user_key,
        lists.list,
        lists.outcome,
        published.strategy
    from {{ ref('held_out_queries') }} as queries
    inner join {{ ref('lists') }} as lists on queries.task = lists.task and lists.list_number = 1
    inner join {{ ref('published_strategies') }} as published
        on lists.task = published.task and lists.list = published.list
    where queries.fold = 'test'
),

entries as (
    select main_lists.task, main_lists.user_key, listed.product_key, 1 as is_listed,
        cast(listed.is_hit as int) as is_hit
    from {{ ref('backtest_lists') }} as listed
    inner join main_lists
        on
            listed.query_id = main_lists.query_id
            and listed.list = main_lists.list
            and listed.strategy = main_lists.strategy
    where listed.list_rank <= 10
    union all
    select main_lists.task, main_lists.user_key, labels.product_key, 0 as is_listed, 0 as is_hit
    from {{ ref('labels') }} as labels
    inner join main_lists on labels.query_id = main_lists.query_id and labels.outcome = main_lists.outcome
),

by_user as (
    select
        task,
        product_key,
        sum(is_listed) as listed_count,
        sum(is_hit) as hit_count,
        sum(1 - is_listed - is_hit) as missed_count
    from entries
    group by task, product_key, user_key
)

select
    by_user.task,
    catalogue.product_id,
    cast(sum(by_user.listed_count) as int) as listed_count,
    cast(sum(by_user.hit_count) as int) as hit_count,
    cast(sum(by_user.missed_count) as int) as missed_count,
    count(case when by_user.listed_count > 0 then 1 end) as listed_user_count,
    count(case when by_user.missed_count > 0 then 1 end) as missed_user_count,
    sum(sum(by_user.hit_count)) over (partition by by_user.task)
    / nullif(sum(sum(by_user.listed_count)) over (partition by by_user.task), 0) as list_hit_rate
from by_user
inner join {{ ref('catalogue') }} as catalogue on by_user.product_key = catalogue.product_key
group by by_user.task, catalogue.product_id
qualify greatest(listed_user_count, missed_user_count) >= {{ basketry.get_min_buyer_count() }}
