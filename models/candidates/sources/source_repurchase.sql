-- What the user has bought, by decayed frequency.
select
    query_id,
    product_key,
    decayed_frequency + count_decayed_6_orders / 5 as score
from {{ ref('user_product_counts') }}
where {{ basketry.in_query_partition('query_id') }}
