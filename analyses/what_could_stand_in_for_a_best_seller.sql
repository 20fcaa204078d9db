-- If a best-seller runs out, what could stand in for it? The products that users have swapped it for. Needs categories.
select
    related.name,
    related.rank,
    related.related_name as substitute,
    round(related.score, 3) as replacement_rate
from {{ ref('related_products') }} as related
inner join {{ ref('product_features') }} as products on related.product_id = products.product_id
where related.relation = 'substitute' and related.rank <= 3 and products.popularity_rank <= 20
order by products.popularity_rank, related.product_id, related.rank
