-- What the user clicked or added to a cart before.
select
    query_id,
    product_key,
    interest as score
from {{ ref('user_product_signals') }}
where {{ basketry.in_query_partition('query_id') }}
