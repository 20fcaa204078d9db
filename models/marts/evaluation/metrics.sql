{{ config(tags='evidence') }}
-- One row per task, fold, list, strategy, metric and cutoff k.
{% set AVERAGED = ['precision', 'recall', 'f1', 'ndcg', 'hit_rate', 'map'] %}
{% set keys = 'task, fold, list, strategy' %}
with ranked as (
    select
        queries.task,
        queries.fold,
        measured.list,
        measured.strategy,
        measured.k,
        count(*) as queries,
        {% for metric in AVERAGED %}
            sum(measured.{{ metric }} * queries.weight) / sum(queries.weight) as {{ metric }},
        {% endfor %}
        sum(measured.hits) / sum(measured.possible_hits) as pooled_recall
    from {{ ref('query_metrics') }} as measured
    inner join {{ ref('held_out_queries') }} as queries on measured.query_id = queries.query_id
    group by all
),

sets as (
    select
        results.task,
        results.fold,
        results.list,
        results.strategy,
        lists.metric,
        sum(results.numerator) / sum(results.denominator) as value,
        sum(results.denominator) / count(distinct results.snapshot_id) as volume,
        count(*) as queries
    from {{ ref('query_results') }} as results
    inner join {{ ref('lists') }} as lists on results.task = lists.task and results.list = lists.list
    where lists.is_set
    group by all
),

-- The weighted recall of a task's lists, over the event types that the data has.
overall as (
    select
        ranked.task,
        ranked.fold,
        'overall' as list,
        ranked.strategy,
        ranked.k,
        sum(lists.overall_weight * ranked.pooled_recall) / sum(lists.overall_weight) as value,
        max(ranked.queries) as queries,
        count(*) as list_count
    from ranked
    inner join {{ ref('lists') }} as lists
        on ranked.task = lists.task and ranked.list = lists.list and ranked.k = lists.k
    where lists.overall_weight > 0
    group by all
),

coverage as (
    select
        queries.task,
        queries.fold,
        entries.list,
        entries.strategy,
        count(distinct entries.product_key) / (select count(*) from {{ ref('catalogue') }}) as value,
        count(case when entries.list_rank = 1 then 1 end) as queries
    from {{ ref('backtest_lists') }} as entries
    inner join {{ ref('held_out_queries') }} as queries on entries.query_id = queries.query_id
    group by queries.task, queries.fold, entries.list, entries.strategy
),

measured ({{ keys }}, metric, k, value, queries) as (
    {% for metric in AVERAGED + ['pooled_recall'] %}
        select {{ keys }}, '{{ metric }}', k, {{ metric }}, queries from ranked
        union all
    {% endfor %}
    select {{ keys }}, 'composite', k, (precision + recall + f1 + ndcg + hit_rate) / 5, queries from ranked
    union all
    select {{ keys }}, metric, null, value, queries from sets
    union all
    select {{ keys }}, 'reminders_per_period', null, volume, queries from sets where list = 'due'
    union all
    select {{ keys }}, 'weighted_recall', k, value, queries from overall
    qualify list_count = max(list_count) over (partition by task, fold)
    union all
    select {{ keys }}, 'coverage', null, value, queries from coverage
    {% for metric, value in [
        ('calibration_error', 'abs(mean_probability - observed_rate)'), ('brier_score', 'brier_score'),
        ('log_loss', 'log_loss')
    ] %}
        union all
        select
            task,
            fold,
            'probabilities',
            'calibrated',
            '{{ metric }}',
            null,
            sum(weight * {{ value }}) / sum(weight),
            null
        from {{ ref('calibration') }}
        group by task, fold
    {% endfor %}
    union all
    select task, 'validation', head, strategy, metric, null, value, null from {{ source('results', 'ranker_metrics') }}
)

select
    fold,
    list,
    strategy,
    metric,
    cast(k as int) as k,
    round(value, 9) as value,
    queries,
    task
from measured
