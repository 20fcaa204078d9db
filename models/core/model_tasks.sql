-- One row per partitioned or task-specific model and active task that uses it. A task in `meta.optional_tasks` uses
-- the model only if training.extras names its `meta.extra`, or the recipe has a setting of that name.
{% set rows = [] %}
{% for node in (graph.nodes.values() if execute else []) | sort(attribute='name')
    if node.package_name == 'basketry' and node.path.endswith('.sql') and node.resource_type == 'model'
    and not node.original_file_path.startswith('workspace') and basketry.get_partition_scope(node.config.meta) %}
    {% set meta = node.config.meta %}
    {% for task in meta.get('tasks', var('tasks')) %}
        {% do rows.append([node.name, basketry.get_partition_scope(meta), task, '']) %}
    {% endfor %}
    {% for task in meta.get('optional_tasks', []) %}
        {% do rows.append([node.name, basketry.get_partition_scope(meta), task, meta.extra]) %}
    {% endfor %}
{% endfor %}
select
    declared.model,
    declared.scope,
    declared.task
from ({{ basketry.format_values(rows) }}) as declared (model, scope, task, extra)
inner join {{ ref('active_tasks') }} as tasks on declared.task = tasks.task
where
    declared.extra = ''
    or declared.extra in (select case when name = 'extras' then value else name end from {{ ref('stg_recipe') }})
