{{ config(schema='internal') }}
-- One row per product that the report may name. A name that several products share is followed by the id.
select
    product_key,
    product_id,
    case
        when name = product_id then 'Product ' || product_id
        when count(*) over (partition by name) > 1 then name || ' (' || product_id || ')'
        else name
    end as name,
    image
from {{ ref('catalogue') }}
where not is_blocked
