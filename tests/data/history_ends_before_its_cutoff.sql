select query_id
from {{ ref('history') }}
where days_ago < 0 or orders_ago < 1
