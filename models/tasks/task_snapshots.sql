-- One row per task and backtest snapshot, with its fold. Snapshot n holds the periods from n back, and its queries
-- ask about what follows: the latest are the test fold, those before them validation, and the rest training.
{% set UNASKED_SHARE = 0.25 %}
{% set SNAPSHOTS_FOR_TWO_HELD_OUT = 10 %}
with periods as (
    select distinct period
    from {{ ref('timeline') }}
    where event_type != 'return'
),

numbered as (
    select
        tasks.task,
        tasks.snapshot_count,
        periods.period + 1 as snapshot_id,
        row_number() over (partition by tasks.task order by periods.period) as recency_rank,
        -- The oldest periods are never asked about, because queries need a history.
        (count(*) over by_task) - case
            when settings.is_dated then greatest(floor(count(*) over by_task * {{ UNASKED_SHARE }}), 1) else 1
        end as available_count
    from periods
    inner join {{ ref('task_plans') }} as tasks on (periods.period + 1) % tasks.snapshot_stride = 0
    cross join {{ ref('settings') }} as settings
    where settings.has_backtest
    window by_task as (partition by tasks.task)
),

sized as (
    select
        numbered.*,
        least(numbered.available_count, numbered.snapshot_count) as planned_count,
        case when planned_count >= {{ SNAPSHOTS_FOR_TWO_HELD_OUT }} then 2 else 1 end as validation_count,
        coalesce(settings.test_periods, validation_count) as test_count,
        test_count + validation_count as held_out_count,
        coalesce(held_out_count + settings.train_periods, greatest(planned_count, held_out_count + 1)) as used_count
    from numbered
    cross join {{ ref('settings') }} as settings
)

select
    task,
    cast(snapshot_id as int) as snapshot_id,
    case
        when recency_rank <= test_count then 'test'
        when recency_rank <= held_out_count then 'validation'
        else 'train'
    end as fold
from sized
where recency_rank <= least(available_count, used_count)
