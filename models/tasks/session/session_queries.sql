-- The sessions so far in --live. In the backtest, a sample of the sessions that begin in each period and have a second
-- event in it. Where sessions are few, each is cut at several points.
{% set MAX_CUTS_PER_SESSION = 4 %}
with visits as (
    select
        user_key,
        session_id,
        period,
        min(timestamp_ms) as started_ms,
        count(*) as event_count
    from {{ ref('timeline') }}
    where event_type != 'return' and exists (select 1 from {{ ref('task_snapshots') }} where task = 'session')
    group by all
),

first_visits as (
    select *
    from visits
    qualify period = max(period) over (partition by user_key, session_id)
),

cuts as (
    select
        first_visits.*,
        folds.snapshot_id,
        {{ basketry.mix_hash('users.user_hash', 'first_visits.started_ms % 86400000') }} as draw,
        {{ basketry.unnest_series('least(first_visits.event_count - 1, ' ~ MAX_CUTS_PER_SESSION ~ ')') }} as cut_number
    from first_visits
    inner join {{ ref('task_snapshots') }} as folds
        on folds.task = 'session' and first_visits.period = folds.snapshot_id - 1
    inner join {{ ref('user_index') }} as users on first_visits.user_key = users.user_key
    where first_visits.event_count > 1
),

sampled as (
    select cuts.*
    from cuts
    inner join {{ ref('task_plans') }} as tasks on tasks.task = 'session'
    qualify
        row_number() over (
            partition by cuts.snapshot_id
            order by cuts.cut_number, cuts.draw, cuts.user_key, coalesce(cuts.session_id, '')
        ) <= tasks.queries_per_snapshot
)

select
    {{ basketry.select_request_columns({
        'snapshot_id': 'snapshot_id', 'user_key': 'user_key', 'cut_number': 'cut_number', 'session_id': 'session_id'
    }) }}
from sampled
union all
select distinct
    {{ basketry.select_request_columns({'user_key': 'user_key', 'user_id': 'user_id', 'session_id': 'visit_id'}) }}
from {{ ref('keyed_live_events') }}
