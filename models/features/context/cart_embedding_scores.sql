-- One row per candidate: its weighted mean cosine with the seed products, in each declared embedding.
{% set declarations = basketry.get_declared_aggregates() %}
with cart_vectors as (
    select
        {% for name, declared in declarations.items() %}
            {{ basketry.average_vectors('vectors.' ~ declared.score, 'seeds.' ~ declared.weight) }} as {{ name }},
        {% endfor %}
        seeds.query_id,
        seeds.snapshot_id
    from {{ ref('seed_products') }} as seeds
    inner join {{ source('fitted', 'product_vectors') }} as vectors
        on seeds.snapshot_id = vectors.snapshot_id and seeds.product_key = vectors.product_key
    where seeds.is_paired and {{ basketry.in_query_partition('seeds.query_id') }}
    group by seeds.query_id, seeds.snapshot_id
)

select
    {% for name, declared in declarations.items() %}
        {{ basketry.dot_product('cart_vectors.' ~ name, 'vectors.' ~ declared.score) }} as {{ name }},
    {% endfor %}
    candidates.query_id,
    candidates.product_key
from {{ ref('candidates') }} as candidates
inner join cart_vectors on candidates.query_id = cart_vectors.query_id
inner join {{ source('fitted', 'product_vectors') }} as vectors
    on cart_vectors.snapshot_id = vectors.snapshot_id and candidates.product_key = vectors.product_key
where {{ basketry.in_query_partition('candidates.query_id') }}
