{{ config(schema=none) }}
-- The attributes that become features: the two of products, and the one of users, that split their owners most
-- evenly. One that is nearly unique, such as a description, says nothing that two owners share.
{% set MIN_OWNERS_PER_VALUE = 4 %}
{% set MAX_USER_VALUES = 200 %}
with value_counts as (
    select
        owner,
        attribute,
        value,
        count(*) as owner_count
    from {{ ref('stg_attributes') }}
    group by all
),

attributes as (
    select
        owner,
        attribute,
        {{ basketry.cast_to_float('ln(sum(owner_count)) - sum(owner_count * ln(owner_count)) / sum(owner_count)') }}
            as entropy
    from value_counts
    group by all
    having
        count(*) > 1
        and count(*) * {{ MIN_OWNERS_PER_VALUE }} <= sum(owner_count)
        and (owner = 'product' or count(*) <= {{ MAX_USER_VALUES }})
),

derived as (
    select
        owner,
        attribute,
        case owner when 'product' then 'attribute_' else 'segment_' end
        || cast(row_number() over (partition by owner order by entropy desc, attribute asc) as string) as slot
    from attributes
),

slots (owner, slot) as (
    values ('product', 'attribute_1'), ('product', 'attribute_2'), ('user', 'segment_1')
)

-- Saved rankers keep the attributes that they were trained with.
select
    slots.owner,
    slots.slot,
    coalesce(stored.value, derived.attribute) as attribute
from slots
left join derived on slots.slot = derived.slot
left join {{ source('results', 'build_parameters') }} as stored on slots.slot = stored.name
where coalesce(stored.value, derived.attribute) is not null
