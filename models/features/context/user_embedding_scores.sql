-- One row per candidate: its factorization score for the user.
select
    candidates.query_id,
    candidates.product_key,
    {{ basketry.dot_product('users.factors', 'products.factors') }} as factorization_score
from {{ ref('candidates') }} as candidates
inner join {{ ref('queries') }} as queries on candidates.query_id = queries.query_id
inner join {{ source('fitted', 'user_vectors') }} as users
    on queries.snapshot_id = users.snapshot_id and queries.user_key = users.user_key
inner join {{ source('fitted', 'product_vectors') }} as products
    on queries.snapshot_id = products.snapshot_id and candidates.product_key = products.product_key
