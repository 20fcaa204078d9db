{{ config(schema='internal') }}
-- One row per input column that has any value: the share of purchases, products or users that lack one.
with counts (owner, field, filled_count, total_count) as (
    select 'purchases', 'user_id', sum(case when not is_guest then purchase_count end), sum(purchase_count)
    from {{ ref('report_orders') }}
    union all
    select 'purchases', 'price', sum(priced_count), sum(purchase_count) from {{ ref('report_orders') }}
    union all
    select 'users', 'age', count(age), count(*) from {{ ref('user_index') }} where not is_guest
    {% for column in ['name', 'category', 'department', 'image'] %}
        union all
        select 'products', '{{ column }}', count({{ column }}), (select count(*) from {{ ref('catalogue') }})
        from {{ ref('stg_products') }}
    {% endfor %}
    union all
    select owner || 's', attribute, count(value), case owner
        when 'user' then (select users from {{ ref('plan') }})
        else (select count(*) from {{ ref('catalogue') }})
    end
    from {{ ref('stg_attributes') }}
    group by owner, attribute
)

select
    owner,
    field,
    1 - filled_count / total_count as missing_share
from counts
where filled_count > 0
