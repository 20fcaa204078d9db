{{ config(schema=none) }}
-- One row: the parameters that all tasks share, derived from the size of the data. Where saved rankers are in use,
-- the parameters that shape a feature keep the values that the rankers were trained with.
{% set PERIODS_IN_HISTORY = 8 %}
{% set MAX_PERIOD_DAYS = 7 %}
{% set USERS_PER_GROUP = 1500 %}
{% set MAX_USER_GROUPS = 8 %}
{% set SAMPLED_EVENTS = 2e6 %}
{% set MAX_PAIRED_EVENTS = 5e7 %}
with size as (
    select
        greatest(count(*) filter (where not is_guest), 1) as users,
        greatest(count(*), 1) as visitors,
        greatest(coalesce(sum(event_count), 0), 1) as events,
        coalesce(bool_or(has_session_ids), false) as has_session_ids,
        min(first_day) as first_day
    from {{ ref('user_index') }}
),

live as (
    select
        count(*) as event_count,
        count(position) as position_count,
        count(coalesce(cast(occurred_at as string), cast(days_since_prior_order as string))) as gap_count,
        count(coalesce(cast(occurred_at as string), cast(hour as string), cast(weekday as string))) as hour_count
    from {{ ref('stg_live_events') }}
),

tasks as (
    select
        bool_or(is_live) as has_live_task,
        bool_and(needs_session_ids) as needs_session_ids
    from {{ ref('active_tasks') }}
),

stored as (
    select
        {% for name, type in [
            ('period_days', 'int'), ('user_groups', 'int'), ('min_pair_baskets', 'int'), ('paired_periods', 'int'),
            ('knows_gap', 'boolean'), ('knows_hour', 'boolean'), ('knows_order', 'boolean'), ('uses_signals', 'boolean')
        ] %}
            {{ basketry.get_named_value(name, type) }} as {{ name }}{{ ',' if not loop.last }}
        {% endfor %}
    from {{ source('results', 'build_parameters') }}
),

derived as (
    select
        size.*,
        settings.as_of_day - size.first_day as span_days,
        coalesce(
            stored.period_days,
            {{ basketry.floor_to_int(basketry.clamp(
                '(settings.as_of_day - size.first_day) / ' ~ PERIODS_IN_HISTORY, 1, MAX_PERIOD_DAYS
            )) }}
        ) as period_days,
        -- Without a live task, --live announces orders, and may give their day and hour.
        live.event_count > 0 and not tasks.has_live_task as has_live_orders
    from size
    cross join live
    cross join tasks
    cross join stored
    cross join {{ ref('settings') }} as settings
)

select
    derived.users,
    derived.visitors,
    derived.events,
    derived.first_day,
    derived.period_days,
    derived.has_live_orders,
    coalesce(
        stored.user_groups,
        {{ basketry.floor_to_int(basketry.clamp('derived.users / ' ~ USERS_PER_GROUP, 1, MAX_USER_GROUPS)) }}
    ) as user_groups,
    coalesce(stored.min_pair_baskets, {{ basketry.floor_to_int('2 + 2 * sqrt(derived.events / 1e6)') }})
        as min_pair_baskets,
    coalesce(stored.paired_periods, {{ basketry.floor_to_int(basketry.clamp(
        'derived.span_days / derived.period_days * ' ~ MAX_PAIRED_EVENTS ~ ' / derived.events', 2, 100000
    )) }}) as paired_periods,
    derived.has_live_orders and live.gap_count > 0 and coalesce(stored.knows_gap, true) as knows_gap,
    derived.has_live_orders and live.hour_count > 0 and coalesce(stored.knows_hour, true) as knows_hour,
    (live.event_count = 0 or live.position_count > 0)
    and exists (select 1 from {{ ref('stg_events') }} where position is not null)
    and coalesce(stored.knows_order, true) as knows_order,
    -- Without session ids a visitor has one session, so no earlier clicks can inform another.
    coalesce(stored.uses_signals, derived.has_session_ids or not tasks.needs_session_ids) as uses_signals,
    -- Estimates that converge early use the users up to this key.
    {{ basketry.floor_to_int('least(' ~ SAMPLED_EVENTS ~ ' / derived.events, 1) * derived.visitors') }}
        as last_sampled_user
from derived
cross join live
cross join tasks
cross join stored
