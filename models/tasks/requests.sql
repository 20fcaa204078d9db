-- One row per question that a task asks, with the profile that answers for its user. A user who has no history at the
-- snapshot has the profile of their segment, whose user_key is 0.
with task_requests as (
    {% for task in var('tasks') %}
        select
            '{{ task }}' as task,
            *
        from {{ ref(task ~ '_queries') }}
        {{ 'union all' if not loop.last }}
    {% endfor %}
),

opted_out as (
    select value as user_id
    from {{ ref('stg_recipe') }}
    where name = 'opted_out_users'
)

select
    task_requests.*,
    coalesce(folds.fold, 'live') as fold,
    case
        when not task_requests.is_anonymous and known.first_period >= task_requests.snapshot_id then known.user_key
        else 0
    end as profile_user_key,
    case when task_requests.is_anonymous then 0 else coalesce(segments.segment_key, 0) end as segment_key,
    {{ basketry.is_in_control_group('task_requests.user_id') }} as is_control
from task_requests
inner join {{ ref('active_tasks') }} as tasks on task_requests.task = tasks.task
left join {{ ref('task_snapshots') }} as folds
    on task_requests.task = folds.task and task_requests.snapshot_id = folds.snapshot_id
left join {{ ref('known_users') }} as known on task_requests.user_key = known.user_key
left join {{ ref('user_segments') }} as segments on task_requests.user_key = segments.user_key
left join opted_out on task_requests.user_id = opted_out.user_id
cross join {{ ref('settings') }} as settings
where opted_out.user_id is null
