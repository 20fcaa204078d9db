{{ config(tags='evidence') }}
-- One row per task, list and strategy: its headline metric on validation and on test, with the test interval.
with baselines as (
    select task, list, metric, k, baseline from {{ ref('lists') }}
    union
    select
        task,
        'overall' as list,
        'weighted_recall' as metric,
        k,
        baseline
    from {{ ref('lists') }}
    where overall_weight > 0
),

headline as (
    select
        measured.task,
        measured.list,
        measured.strategy,
        measured.metric,
        measured.k,
        baselines.baseline,
        max(measured.value) filter (where measured.fold = 'validation') as validation,
        max(measured.value) filter (where measured.fold = 'test') as test,
        max(measured.queries) filter (where measured.fold = 'test') as test_queries
    from {{ ref('metrics') }} as measured
    inner join baselines
        on
            measured.task = baselines.task
            and measured.list = baselines.list
            and measured.metric = baselines.metric
            and measured.k is not distinct from baselines.k
    group by all
)

select
    headline.list,
    headline.strategy,
    headline.metric,
    headline.k,
    headline.validation,
    headline.test,
    intervals.low as test_low,
    intervals.high as test_high,
    headline.test_queries,
    published.list is not null as is_published,
    headline.strategy = headline.baseline as is_baseline,
    headline.task
from headline
left join {{ ref('published_strategies') }} as published
    on headline.task = published.task and headline.list = published.list and headline.strategy = published.strategy
left join {{ source('results', 'intervals') }} as intervals
    on
        headline.task = intervals.task
        and headline.list = intervals.list
        and headline.strategy = intervals.strategy
        and intervals.strategy = intervals.other
        and intervals.segment = 'everyone'
union all
select * from {{ ref('forecast_leaderboard') }}
