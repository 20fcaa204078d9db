{{ config(schema=none) }}
-- One row per active task and candidate source: how many products it may propose for each query.
{% set rows = [] %}
{% for task, declared in basketry.get_task_declarations().items() %}
    {% for source, percent in declared.sources.items() %}
        {% do rows.append([task, source, percent]) %}
    {% endfor %}
{% endfor %}
select
    shares.task,
    shares.source,
    -- These sources can each fill a list alone, even after the cart's own products are left out.
    greatest(
        {{ basketry.floor_to_int('shares.percent * tasks.candidate_budget / 100') }},
        case
            when shares.source not in ('repurchase', 'unbought', 'custom') then 0
            when tasks.excludes_cart then 2 * settings.list_size
            else settings.list_size
        end
    ) as quota
from ({{ basketry.format_values(rows) }}) as shares (task, source, percent)
inner join {{ ref('task_plans') }} as tasks on shares.task = tasks.task
cross join {{ ref('settings') }} as settings
