{{ config(materialized='view') }}
-- The queries that get candidates. A training query in which nothing was bought teaches a ranker nothing.
select queries.*
from {{ ref('queries') }} as queries
inner join {{ ref('query_index') }} as flags on queries.query_id = flags.query_id
where flags.is_scored
