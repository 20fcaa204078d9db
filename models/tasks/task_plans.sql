{{ config(schema=none) }}
-- One row per active task: how much work it gets. A small shop learns from many snapshots and many candidates for
-- each query; a large one from a sample of queries, few snapshots and few candidates.
{% set BREADTH_EXPONENT = 0.4 %}
{% set MIN_CANDIDATES = 40 %}
{% set MIN_SEEDS = 5 %}
{% set MIN_NEIGHBOURS = 10 %}
{% set MIN_SNAPSHOTS = 4 %}
{% set SNAPSHOT_EVENTS = 1.15e7 %}
{% set ENOUGH_USER_GROUPS = 5 %}
with stored as (
    select
        task,
        {% for name in ['candidate_budget', 'seed_count', 'neighbour_count'] %}
            {{ basketry.get_named_value(name, 'int') }} as {{ name }}{{ ',' if not loop.last }}
        {% endfor %}
    from {{ source('results', 'build_parameters') }}
    group by task
),

scaled as (
    select
        tasks.*,
        -- 1 for a small shop, and about 0.15 for a hundred times full_size_users.
        least(power(tasks.full_size_users / plan.users, {{ BREADTH_EXPONENT }}), 1) as breadth,
        case
            when settings.is_dated
                then {{ basketry.clamp(SNAPSHOT_EVENTS ~ ' / plan.events', MIN_SNAPSHOTS, 'tasks.max_snapshots') }}
            when settings.last_order_as_cart then 3
            -- With enough users, only their last orders are asked about: those are most like the next.
            when plan.user_groups >= {{ ENOUGH_USER_GROUPS }} then plan.user_groups
            else tasks.max_snapshots
        end as snapshot_count
    from {{ ref('active_tasks') }} as tasks
    cross join {{ ref('plan') }} as plan
    cross join {{ ref('settings') }} as settings
),

sized as (
    select
        scaled.task,
        scaled.is_live,
        scaled.excludes_cart,
        scaled.basket_kind,
        scaled.backtest_rows,
        {{ basketry.floor_to_int('scaled.snapshot_count') }} as snapshot_count,
        -- A task asks about every nth snapshot, so that its label windows don't overlap.
        cast(case when scaled.labels_horizon then ceil(settings.horizon_days / plan.period_days) else 1 end as int)
            as snapshot_stride,
        coalesce(stored.candidate_budget, settings.candidates, {{ basketry.floor_to_int(
            'greatest(scaled.max_candidates * scaled.breadth, ' ~ MIN_CANDIDATES ~ ')'
        ) }}) as candidate_budget,
        coalesce(stored.seed_count, {{ basketry.floor_to_int(
            'greatest(scaled.max_seeds * scaled.breadth * scaled.breadth, ' ~ MIN_SEEDS ~ ')'
        ) }}) as seed_count,
        coalesce(stored.neighbour_count, {{ basketry.floor_to_int(
            'greatest(' ~ basketry.get_max_neighbours() ~ ' * scaled.breadth, ' ~ MIN_NEIGHBOURS ~ ')'
        ) }}) as neighbour_count,
        plan.events / plan.visitors as mean_history_length
    from scaled
    left join stored on scaled.task = stored.task
    cross join {{ ref('plan') }} as plan
    cross join {{ ref('settings') }} as settings
)

select
    *,
    -- A query costs its candidates and its user's history.
    {{ basketry.floor_to_int('backtest_rows / (candidate_budget + mean_history_length / 2) / snapshot_count') }} + 1
        as queries_per_snapshot
from sized
