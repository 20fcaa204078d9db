select entries.query_id
from {{ ref('live_lists') }} as entries
inner join {{ ref('catalogue') }} as catalogue on entries.product_key = catalogue.product_key
left join {{ ref('query_exclusions') }} as excluded
    on entries.query_id = excluded.query_id and entries.product_key = excluded.product_key
where catalogue.is_blocked or not catalogue.is_available or excluded.query_id is not null
