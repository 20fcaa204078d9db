{{ config(materialized='view', schema=none) }}
-- One row per task and list: the strategy that won on validation, or the baseline before anything has been compared.
{% set DEFAULT_DUE_PROBABILITY = 0.3 %}
select
    lists.task,
    lists.list,
    coalesce(choices.strategy, case lists.metric when 'precision' then 'probability' else lists.baseline end)
        as strategy,
    case
        when lists.metric = 'precision'
            then coalesce(settings.due_probability, choices.threshold, {{ DEFAULT_DUE_PROBABILITY }})
        else choices.threshold
    end as threshold
from {{ ref('lists') }} as lists
left join {{ source('results', 'choices') }} as choices on lists.task = choices.task and lists.list = choices.list
cross join {{ ref('settings') }} as settings
