-- One row per product, with the key of its group in each slot.
select
    catalogue.product_key,
    {% for slot in ['category', 'department', 'variant_group', 'attribute_1', 'attribute_2'] %}
        max(memberships.group_key) filter (where memberships.slot = '{{ slot }}')
            as {{ slot }}{{ ',' if not loop.last }}
    {% endfor %}
from {{ ref('catalogue') }} as catalogue
left join {{ ref('product_groups') }} as memberships on catalogue.product_key = memberships.product_key
group by all
