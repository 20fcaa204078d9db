{{ config(materialized='view') }}
-- One row per user, product and period: what factorization learns from. A large shop's are from the latest periods
-- and a sample of its users.
{% set MAX_EVENTS = 2e6 %}
{% set MIN_PERIODS = 4 %}
with sizes as (
    select
        greatest(floor(max(periods.period + 1) * {{ MAX_EVENTS }} / plan.events), {{ MIN_PERIODS }}) as period_count,
        least({{ MAX_EVENTS }} / (plan.events * period_count / max(periods.period + 1)), 1) * plan.visitors
            as last_user_key
    from {{ ref('snapshot_periods') }} as periods
    cross join {{ ref('plan') }} as plan
    group by plan.events, plan.visitors
)

select
    events.user_key,
    events.product_key,
    events.period,
    cast(count(*) as int) as event_count,
    cast(max(sizes.period_count) as int) as period_count
from {{ ref('period_events') }} as events
cross join sizes
where
    events.event_type != 'return'
    and events.user_key <= sizes.last_user_key
    and events.period < sizes.period_count + (select max(snapshot_id) from {{ ref('snapshots') }})
group by events.user_key, events.product_key, events.period
