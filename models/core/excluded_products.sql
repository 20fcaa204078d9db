-- One row per user and product that the shop never wants suggested to them.
select distinct
    users.user_key,
    catalogue.product_key
from {{ ref('stg_excluded_pairs') }} as pairs
inner join {{ ref('user_index') }} as users on pairs.user_id = users.visitor_id and not users.is_guest
inner join {{ ref('catalogue') }} as catalogue on pairs.product_id = catalogue.product_id
