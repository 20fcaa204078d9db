-- One row per user with a segment: their age band or, without an age, the value of their leading attribute.
with attributes as (
    select
        attributes.owner_id,
        attributes.value
    from {{ ref('stg_attributes') }} as attributes
    inner join {{ ref('attribute_slots') }} as slots
        on attributes.owner = slots.owner and attributes.attribute = slots.attribute
    where attributes.owner = 'user'
),

memberships as (
    select
        users.user_key,
        users.age is not null as is_age_band,
        case
            when users.age is null then attributes.value
            when users.age < 25 then 'under 25'
            when users.age < 35 then '25 to 34'
            when users.age < 45 then '35 to 44'
            when users.age < 55 then '45 to 54'
            else '55 and over'
        end as segment
    from {{ ref('user_index') }} as users
    left join attributes on users.visitor_id = attributes.owner_id
    where users.is_registered
)

select
    *,
    cast(dense_rank() over (order by is_age_band, segment) as int) as segment_key
from memberships
where segment is not null
