{{ config(materialized='view') }}
-- One row per task, ranked list and strategy that the backtest compares, on both folds unless only_fold is set.
{% set rows = [] %}
{% for name, declared in var('strategies').items() if name != 'cold_start' %}
    {% for task in declared.tasks %}{% do rows.append([name, task, declared.get('extra', '')]) %}{% endfor %}
{% endfor %}
select
    lists.task,
    lists.list,
    declared.strategy,
    true as is_sql,
    cast(null as string) as only_fold
from {{ ref('lists') }} as lists
inner join ({{ basketry.format_values(rows) }}) as declared (strategy, task, extra) on lists.task = declared.task
where
    not lists.is_set
    and (declared.extra = '' or declared.extra in (select value from {{ ref('stg_recipe') }} where name = 'extras'))
    -- Among products never bought, the user's own counts have nothing to say.
    and not (lists.scope = 'new' and declared.strategy in ('decayed_frequency', 'repurchase'))
union all
select
    lists.task,
    lists.list,
    scored.strategy,
    false as is_sql,
    scored.only_fold
from {{ ref('lists') }} as lists
inner join {{ source('results', 'scored_strategies') }} as scored
    on lists.task = scored.task and lists.list = scored.list
where not lists.is_set
