{{ config(tags='evidence') }}
-- One row per task and step from best-sellers to the published `top` list, on the same test queries: what it adds.
with steps as (
    select
        board.task,
        board.strategy,
        board.test,
        board.test_low,
        board.test_high,
        row_number() over in_order as step,
        lag(board.strategy) over in_order as previous
    from {{ ref('leaderboard') }} as board
    left join (
        values ('best_sellers', 1), ('repurchase', 2), ('repurchase_neighbours', 3), ('decayed_frequency', 4)
    ) as baselines (strategy, step) on board.strategy = baselines.strategy
    where board.list = 'top' and (baselines.step is not null or board.is_published)
    window in_order as (partition by board.task order by coalesce(baselines.step, 9))
)

select
    steps.step,
    steps.strategy,
    steps.test,
    steps.test_low,
    steps.test_high,
    compared.difference as gain,
    compared.difference_low as gain_low,
    compared.difference_high as gain_high,
    steps.task
from steps
left join {{ ref('comparisons') }} as compared
    on
        steps.task = compared.task
        and compared.list = 'top'
        and compared.segment = 'everyone'
        and steps.strategy = compared.strategy
        and steps.previous = compared.other
