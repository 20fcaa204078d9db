{{ config(schema='internal', tags='evidence') }}
-- One row per task, list, user and test cutoff: the published strategy's part in the headline metric. Two runs on the
-- same data are compared through it.
select
    results.task,
    results.list,
    users.visitor_id as user_id,
    coalesce(snapshots.cutoff_day, -snapshots.snapshot_id) as cutoff,
    round(sum(results.numerator), 9) as numerator,
    round(sum(results.denominator), 9) as denominator
from {{ ref('query_results') }} as results
inner join {{ ref('published_strategies') }} as published
    on results.task = published.task and results.list = published.list and results.strategy = published.strategy
inner join {{ ref('user_index') }} as users on results.user_key = users.user_key
inner join {{ ref('snapshots') }} as snapshots on results.snapshot_id = snapshots.snapshot_id
where results.fold = 'test'
group by all
