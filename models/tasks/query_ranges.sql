-- One row per scope, task and partition of its queries, sized to memory_gb, with the range of their profiles.
{% set ROWS_PER_GB = 1e6 %}
{% set LIST_ROWS_PER_PRODUCT = 4 %}
{% set HISTORY_ROWS_PER_EVENT = 0.7 %}
with scopes (scope, fold) as (
    values
    ('profile', 'profile'),
    ('query', 'train'), ('query', 'validation'), ('query', 'test'), ('query', 'live'),
    ('held_out_query', 'validation'), ('held_out_query', 'test'),
    ('live_query', 'live')
),

members as (
    select
        scopes.scope,
        tasks.task,
        queries.query_id,
        queries.profile_id,
        queries.query_id - min(queries.query_id) over (partition by scopes.scope, tasks.task) as query_offset,
        settings.memory_gb * {{ ROWS_PER_GB }} / case scopes.scope
            when 'profile' then tasks.mean_history_length * {{ HISTORY_ROWS_PER_EVENT }} + settings.list_size
            -- A list that SQL makes is cut from about as many products as a ranker's.
            when 'live_query' then (settings.list_size + tasks.candidate_budget) * {{ LIST_ROWS_PER_PRODUCT }}
            else tasks.candidate_budget + settings.list_size
        end as partition_size
    from {{ ref('query_index') }} as queries
    inner join scopes on queries.fold = scopes.fold
    inner join {{ ref('task_plans') }} as tasks on queries.task in (tasks.task, 'profile')
    cross join {{ ref('settings') }} as settings
)

select
    scope,
    task,
    min(query_id) as first_key,
    max(query_id) as last_key,
    min(profile_id) as first_profile,
    max(profile_id) as last_profile
from members
group by scope, task, floor(query_offset / partition_size)
