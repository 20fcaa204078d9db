{{ config(tags='evidence') }}
-- One row per task, validation or test period, list and strategy: the list's headline metric.
select
    results.fold,
    results.snapshot_id as periods_back,
    date '1970-01-01' + snapshots.cutoff_day as starts_on,
    results.list,
    results.strategy,
    count(*) as queries,
    round(sum(results.numerator) / sum(results.denominator), 9) as value,
    results.task
from {{ ref('query_results') }} as results
inner join {{ ref('snapshots') }} as snapshots on results.snapshot_id = snapshots.snapshot_id
group by all
