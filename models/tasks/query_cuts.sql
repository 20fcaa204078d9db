{{ config(schema=none) }}
-- One row per question that a task asks, with its query and the shop's own ids. Each task has a contiguous range of
-- query_id. Users who have the same profile and no cart share one query, which is scored once.
select
    (select max(numbered.profile_id) from {{ ref('profiles') }} as numbered) + cast(dense_rank() over (
        order by
            requests.task,
            case requests.fold when 'train' then 1 when 'validation' then 2 when 'test' then 3 else 4 end,
            profiles.profile_id,
            requests.is_control,
            case when requests.is_shareable then 0 else requests.user_key end,
            requests.order_index,
            requests.cut_number,
            case when requests.is_shareable then '' else coalesce(requests.user_id, '') end,
            coalesce(requests.order_id, ''),
            coalesce(requests.session_id, '')
    ) as int) as query_id,
    requests.task,
    requests.fold,
    requests.snapshot_id,
    profiles.profile_id,
    requests.user_key,
    coalesce(requests.user_id, case when not users.is_guest then users.visitor_id end) as user_id,
    requests.order_id,
    requests.session_id,
    requests.order_index,
    requests.cut_number,
    requests.weight,
    requests.is_scored,
    requests.is_control,
    requests.elapsed_days,
    requests.weekday,
    requests.hour,
    {{ basketry.mix_hash(
        'coalesce(users.user_hash, 0)', '(requests.order_index * 64 + requests.snapshot_id) * 8 + requests.cut_number'
    ) }} as query_hash
from {{ ref('requests') }} as requests
inner join {{ ref('profiles') }} as profiles
    on
        requests.snapshot_id = profiles.snapshot_id
        and requests.profile_user_key = profiles.user_key
        and requests.segment_key = profiles.segment_key
left join {{ ref('user_index') }} as users on requests.user_key = users.user_key
