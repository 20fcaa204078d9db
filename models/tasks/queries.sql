{{ config(materialized='view', schema=none) }}
-- One row per query, with what is known when it is asked.
select
    query_id,
    task,
    fold,
    profile_id,
    snapshot_id,
    group_snapshot_id,
    user_key,
    segment_key,
    age,
    order_count,
    elapsed_days,
    weekday,
    hour
from {{ ref('query_index') }}
where {{ basketry.in_query_partition('query_id') }}
