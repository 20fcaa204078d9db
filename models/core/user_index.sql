-- One row per user, and per guest visit. Keys follow a hash of the id, so any range of them is a random sample.
with activity as (
    select
        visitor_id,
        is_guest,
        count(*) as event_count,
        bool_or(event_type = 'order') as is_buyer,
        bool_or(session_id is not null) as has_session_ids,
        min(timestamp_ms) as first_timestamp_ms
    from {{ ref('known_events') }}
    group by all
),

-- A user who is known only from the excluded pairs needs a key too, or their requests would ignore those pairs.
listed_users as (
    select
        user_id,
        false as is_guest,
        bool_or(is_registered) as is_registered,
        max(age) as age
    from (
        select user_id, true as is_registered, age from {{ ref('stg_users') }}
        union all
        select user_id, false as is_registered, null as age from {{ ref('stg_excluded_pairs') }}
    ) as sources
    group by user_id
),

everyone as (
    select
        coalesce(activity.visitor_id, users.user_id) as visitor_id,
        coalesce(activity.is_guest, false) as is_guest,
        coalesce(users.is_registered, false) as is_registered,
        coalesce(activity.event_count, 0) as event_count,
        coalesce(activity.is_buyer, false) as is_buyer,
        coalesce(activity.has_session_ids, false) as has_session_ids,
        {{ basketry.get_day('activity.first_timestamp_ms') }} as first_day,
        users.age
    from activity
    full join listed_users as users on activity.visitor_id = users.user_id and activity.is_guest = users.is_guest
),

hashed as (
    select
        *,
        {{ basketry.hash_text('visitor_id') }} as user_hash
    from everyone
)

select
    cast(row_number() over (order by user_hash, visitor_id, is_guest) as int) as user_key,
    *
from hashed
