{{ config(schema='internal') }}
-- One row per validation or test query with something to find, ranked list, strategy and cutoff k.
with hits as (
    select
        query_id,
        list,
        strategy,
        list_rank
    from {{ ref('backtest_lists') }}
    where is_hit
),

asked as (
    select
        label_counts.query_id,
        label_counts.list,
        strategies.strategy,
        label_counts.label_count
    from {{ ref('label_counts') }} as label_counts
    inner join {{ ref('held_out_queries') }} as queries on label_counts.query_id = queries.query_id
    inner join {{ ref('evaluated_strategies') }} as strategies
        on queries.task = strategies.task and label_counts.list = strategies.list
    where queries.fold = coalesce(strategies.only_fold, queries.fold)
),

-- No cutoff exceeds the length of the lists.
cutoffs as (
    select distinct least(ks.k, settings.list_size) as k
    from (values (5), (10), (12), (20)) as ks (k)
    cross join {{ ref('settings') }} as settings
),

sums as (
    select
        numbered.query_id,
        numbered.list,
        numbered.strategy,
        cutoffs.k,
        count(*) as hits,
        sum(numbered.hit_number / numbered.list_rank) as precision_sum,
        sum(1 / log2(numbered.list_rank + 1)) as gain
    from (
        select
            *,
            row_number() over (partition by query_id, list, strategy order by list_rank) as hit_number
        from hits
    ) as numbered
    inner join cutoffs on numbered.list_rank <= cutoffs.k
    group by all
),

ideals as (
    select
        size,
        sum(1 / log2(size + 1)) over (order by size) as gain
    from (select {{ basketry.unnest_series(20) }} as size) as sizes
)

select
    asked.query_id,
    asked.list,
    asked.strategy,
    cutoffs.k,
    ideals.size as possible_hits,
    cast(coalesce(sums.hits, 0) as int) as hits,
    coalesce(sums.hits, 0) / cutoffs.k as precision,
    coalesce(sums.hits, 0) / asked.label_count as recall,
    2 * coalesce(sums.hits, 0) / (cutoffs.k + asked.label_count) as f1,
    coalesce(sums.gain, 0) / ideals.gain as ndcg,
    cast(sums.hits is not null as int) as hit_rate,
    coalesce(sums.precision_sum, 0) / ideals.size as map
from asked
cross join cutoffs
inner join ideals on least(cutoffs.k, asked.label_count) = ideals.size
left join sums
    on
        asked.query_id = sums.query_id
        and asked.list = sums.list
        and asked.strategy = sums.strategy
        and cutoffs.k = sums.k
