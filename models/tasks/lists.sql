-- One row per list of the active tasks. `head` names the ranker that scores it, and `scope` the products that it may
-- hold. A set chooses its own length. The metric at k decides which strategy is published.
{% set rows = [] %}
{% for task, declared in basketry.get_task_declarations().items() %}
    {% for name, list in declared.lists.items() %}
        {% do rows.append([
            task, name, loop.index, list.head, list.outcome, list.scope, 'k' not in list, list.get('is_varied', false),
            list.metric, list.get('k'), list.baseline, list.get('overall_weight', 0)
        ]) %}
    {% endfor %}
{% endfor %}
select
    lists.task,
    lists.list,
    lists.list_number,
    lists.head,
    lists.outcome,
    lists.scope,
    lists.is_set,
    lists.is_varied,
    lists.metric,
    case when not lists.is_set then least(lists.k, settings.list_size) end as k,
    lists.baseline,
    lists.overall_weight
from ({{ basketry.format_values(rows) }}) as lists (
    task, list, list_number, head, outcome, scope, is_set, is_varied, metric, k, baseline, overall_weight
)
inner join {{ ref('active_tasks') }} as tasks on lists.task = tasks.task
cross join {{ ref('settings') }} as settings
