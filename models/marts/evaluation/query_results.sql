{{ config(schema='internal') }}
-- One row per validation or test query, list and strategy: its part in the list's headline metric, which is the sum of
-- the numerators over the sum of the denominators. Every breakdown and every interval starts here.
with set_entries as (
    select
        entries.query_id,
        entries.list,
        entries.strategy,
        lists.metric,
        count(*) as size,
        count(case when entries.is_hit then 1 end) as hits
    from {{ ref('backtest_lists') }} as entries
    inner join {{ ref('held_out_queries') }} as queries on entries.query_id = queries.query_id
    inner join {{ ref('lists') }} as lists on queries.task = lists.task and entries.list = lists.list
    where lists.is_set
    group by all
),

-- Precision falls with volume, so the baseline of `due` sends as many reminders as the published list.
reminder_volumes as (
    select
        queries.snapshot_id,
        round(sum(set_entries.size * queries.weight), 3) as volume
    from set_entries
    inner join {{ ref('held_out_queries') }} as queries on set_entries.query_id = queries.query_id
    where set_entries.list = 'due'
    group by all
),

baseline_reminders as (
    select outcomes.*
    from {{ ref('due_outcomes') }} as outcomes
    inner join reminder_volumes on outcomes.snapshot_id = reminder_volumes.snapshot_id
    qualify round(sum(outcomes.weight) over (
        partition by outcomes.snapshot_id
        order by outcomes.decayed_frequency desc, outcomes.query_id asc, outcomes.product_key asc
    ), 3) <= reminder_volumes.volume
),

results as (
    select
        measured.query_id,
        measured.list,
        measured.strategy,
        case lists.metric when 'map' then measured.map when 'ndcg' then measured.ndcg else measured.hits end
            as numerator,
        case lists.metric when 'pooled_recall' then measured.possible_hits else 1 end as denominator
    from {{ ref('query_metrics') }} as measured
    inner join {{ ref('held_out_queries') }} as queries on measured.query_id = queries.query_id
    inner join {{ ref('lists') }} as lists
        on queries.task = lists.task and measured.list = lists.list and measured.k = lists.k
    union all
    select
        set_entries.query_id,
        set_entries.list,
        set_entries.strategy,
        case set_entries.metric
            when 'f1' then 2 * set_entries.hits / (set_entries.size + coalesce(label_counts.label_count, 1))
            else set_entries.hits
        end as numerator,
        case set_entries.metric when 'f1' then 1 else set_entries.size end as denominator
    from set_entries
    left join {{ ref('label_counts') }} as label_counts
        on set_entries.query_id = label_counts.query_id and set_entries.list = label_counts.list
    union all
    select
        query_id,
        'due' as list,
        'decayed_frequency' as strategy,
        count(case when is_hit then 1 end) as numerator,
        count(*) as denominator
    from baseline_reminders
    group by query_id
)

select
    results.query_id,
    queries.task,
    queries.fold,
    queries.snapshot_id,
    queries.user_key,
    queries.segment,
    results.list,
    results.strategy,
    results.numerator * queries.weight as numerator,
    results.denominator * queries.weight as denominator
from results
inner join {{ ref('held_out_queries') }} as queries on results.query_id = queries.query_id
