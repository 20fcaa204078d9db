-- The unbought products with the highest factorization scores.
select
    queries.query_id,
    suggestions.product_key,
    suggestions.score
from {{ ref('queries') }} as queries
inner join {{ source('fitted', 'user_suggestions') }} as suggestions
    on queries.snapshot_id = suggestions.snapshot_id and queries.user_key = suggestions.user_key
