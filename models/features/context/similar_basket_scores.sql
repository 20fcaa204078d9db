-- One row per query and product in the baskets that are most like its seed products, whoever bought them.
{% set vote = 'power(similarity, ' ~ model.config.meta.get('vote_exponent') ~ ')' %}
with similarities as (
    select
        seeds.query_id,
        seeds.neighbour_count,
        baskets.basket_key,
        {{ basketry.cast_to_float('sum(' ~ basketry.select_seed_weight() ~ ' * baskets.weight)') }} as similarity
    from {{ ref('seed_products') }} as seeds
    inner join {{ ref('basket_index') }} as baskets
        on
            seeds.snapshot_id = baskets.snapshot_id
            and seeds.basket_kind = baskets.basket_kind
            and seeds.product_key = baskets.product_key
    where seeds.is_paired and seeds.is_latest = 1 and {{ basketry.in_query_partition('seeds.query_id') }}
    group by all
),

nearest as (
    select *
    from similarities
    qualify
        row_number() over (partition by query_id order by similarity desc, basket_key asc)
        <= {{ model.config.meta.get('baskets_per_neighbour') }} * neighbour_count
),

votes as (
    select
        *,
        {{ vote }} as vote,
        {{ vote }} / sum({{ vote }}) over (partition by query_id) as vote_share
    from nearest
)

select
    seeds.query_id,
    pairs.product_key,
    {{ basketry.select_declared_aggregates() }}
from votes as seeds
inner join {{ ref('indexed_baskets') }} as pairs on seeds.basket_key = pairs.basket_key
group by all
