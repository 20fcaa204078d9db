-- Unbought products, new ones among them, that are similar to the user's own and in demand.
select
    affinity.query_id,
    affinity.product_key,
    affinity.source_score as score
from {{ ref('name_affinity') }} as affinity
left join {{ ref('user_product_counts') }} as bought
    on
        affinity.query_id = bought.query_id
        and affinity.product_key = bought.product_key
        and {{ basketry.in_query_partition('bought.query_id') }}
where bought.product_key is null and {{ basketry.in_query_partition('affinity.query_id') }}
