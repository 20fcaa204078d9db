-- One row per task that the recipe asks for, with what its directory declares.
{% set columns = [
    'labels_horizon', 'excludes_cart', 'needs_session_ids', 'max_snapshots', 'max_candidates', 'max_seeds',
    'full_size_users', 'basket_kind', 'backtest_rows', 'min_training_rows'
] %}
{% set rows = [] %}
{% for task, declared in basketry.get_task_declarations().items() %}
    {% set row = [task, task in var('live_tasks')] %}
    {% for column in columns %}{% do row.append(declared[column]) %}{% endfor %}
    {% do rows.append(row) %}
{% endfor %}
with requested as (
    select value as task
    from {{ ref('stg_recipe') }}
    where name = 'task'
),

defaulted as (
    select case when is_dated then 'next_period' else 'next_basket' end as task
    from {{ ref('settings') }}
    where not exists (select 1 from requested)
)

select *
from ({{ basketry.format_values(rows) }}) as tasks (task, is_live, {{ columns | join(', ') }})
where task in (
    select requested.task from requested
    union all
    select defaulted.task from defaulted
)
