-- One row per user who was given lists. The metric models keep folds apart, so the control group takes the second.
select
    user_key as query_id,
    user_key,
    user_id,
    getvariable('task') as task,
    case when is_control then 'validation' else 'test' end as fold,
    0 as snapshot_id,
    1 as weight,
    'everyone' as segment
from run_recipients
where getvariable('task') = 'next_period' or user_key in (select query_id from run_labels)
