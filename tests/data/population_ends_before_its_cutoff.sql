select snapshot_id
from {{ ref('population') }}
where days_ago < 1 or periods_ago < 0
