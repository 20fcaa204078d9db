{{ config(tags='evidence') }}
-- One row per task, ranked list and campaign rule that was set in training: the test metric with it and with no rule.
select
    ruled.task,
    ruled.list,
    ruled.rule,
    lists.metric,
    lists.k,
    plain.value as without_rule,
    ruled.value as with_rule,
    {{ basketry.divide('ruled.value', 'plain.value') }} - 1 as metric_change,
    {{ basketry.divide('ruled.hit_value - plain.hit_value', 'abs(plain.hit_value)') }} as value_change,
    ruled.queries
from {{ source('results', 'campaign_results') }} as ruled
inner join {{ source('results', 'campaign_results') }} as plain
    on ruled.task = plain.task and ruled.list = plain.list and plain.rule = 'none'
inner join {{ ref('lists') }} as lists on ruled.task = lists.task and ruled.list = lists.list
where ruled.rule != 'none'
