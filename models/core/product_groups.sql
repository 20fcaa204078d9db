{{ config(schema=none) }}
-- One row per product and slot: the group that the product is in by category, department, variant or attribute.
with memberships as (
    {% for slot in ['category', 'department', 'variant_group'] %}
        select
            product_key,
            '{{ slot }}' as slot,
            {{ slot }} as value
        from {{ ref('catalogue') }}
        where {{ slot }} is not null
        union all
    {% endfor %}
    select
        catalogue.product_key,
        slots.slot,
        attributes.value
    from {{ ref('stg_attributes') }} as attributes
    inner join {{ ref('attribute_slots') }} as slots
        on attributes.owner = slots.owner and attributes.attribute = slots.attribute
    inner join {{ ref('catalogue') }} as catalogue on attributes.owner_id = catalogue.product_id
    where attributes.owner = 'product'
)

select
    product_key,
    slot,
    value,
    cast(dense_rank() over (order by slot, value) as int) as group_key
from memberships
