{{ config(schema='internal') }}
-- One row per dimension and label with enough distinct users: its share of the sampled users' orders or, in `funnel`,
-- of their visits with a click. Gaps of over 60 days have the label 61.
with visits as (
    select
        user_key,
        bool_or(event_type = 'click') as has_click,
        max({{ basketry.get_funnel_stage('event_type') }}) as last_stage
    from {{ ref('keyed_events') }}
    where
        event_type != 'return'
        and user_key <= (select last_sampled_user from {{ ref('plan') }})
        and user_key
            in (select clicks.user_key from {{ ref('keyed_events') }} as clicks where clicks.event_type = 'click')
    group by user_key, session_id
),

observations as (
    {% for dimension, label in [
        ('gap_days', 'case when gap_days > 0 then least(gap_days, 61) end'),
        ('weekday', 'weekday'),
        ('channel', 'channel')
    ] %}
        select '{{ dimension }}' as dimension, cast({{ label }} as string) as label, user_key, count(*) as row_count
        from {{ ref('report_orders') }}
        where {{ label }} is not null
        group by all
        union all
    {% endfor %}
    select 'funnel' as dimension, cast(last_stage as string) as label, user_key, count(*) as row_count
    from visits
    where has_click
    group by all
),

totals as (
    select dimension, sum(row_count) as total_count, count(distinct user_key) as total_user_count
    from observations
    group by all
)

select
    observations.dimension,
    observations.label,
    totals.total_count,
    totals.total_user_count,
    sum(observations.row_count) / max(totals.total_count) as share
from observations
inner join totals on observations.dimension = totals.dimension
group by all
having count(*) >= {{ basketry.get_min_buyer_count() }}
