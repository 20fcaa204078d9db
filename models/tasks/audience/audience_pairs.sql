-- One row per window, target and user who has never bought it: those of the target's bucket, and all who then did buy
-- it. `weight` undoes that sampling.
with members as (
    select users.window_id, users.user_key, users.user_key % windows.bucket_count as bucket
    from {{ ref('audience_users') }} as users
    inner join {{ ref('audience_windows') }} as windows on users.window_id = windows.window_id
),

pairs as (
    select targets.window_id, targets.product_key, members.user_key, 0 as label, targets.bucket_count as weight
    from {{ ref('audience_targets') }} as targets
    inner join members on targets.window_id = members.window_id and targets.bucket = members.bucket
    union all
    select labels.window_id, labels.product_key, labels.user_key, 1 as label, 1 as weight
    from {{ ref('audience_labels') }} as labels
    inner join {{ ref('audience_targets') }} as targets
        on labels.window_id = targets.window_id and labels.product_key = targets.product_key
    inner join members on labels.window_id = members.window_id and labels.user_key = members.user_key
),

owners as (
    select history.window_id, history.product_key, history.user_key
    from {{ ref('audience_history') }} as history
    inner join {{ ref('audience_targets') }} as targets
        on history.window_id = targets.window_id and history.product_key = targets.product_key
    where history.is_first
)

select
    pairs.window_id,
    pairs.product_key,
    pairs.user_key,
    max(pairs.label) as label,
    min(pairs.weight) as weight
from pairs
left join owners
    on
        pairs.window_id = owners.window_id
        and pairs.product_key = owners.product_key
        and pairs.user_key = owners.user_key
where owners.user_key is null
group by all
