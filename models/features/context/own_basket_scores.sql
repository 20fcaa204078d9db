-- One row per query and product that the user has bought together with its seed products.
{% set vote = 'power(similarity, ' ~ model.config.meta.get('vote_exponent') ~ ')' %}
with own_lines as (
    select *
    from {{ ref('own_basket_lines') }}
    where {{ basketry.in_profile_partition('query_id') }}
),

similarities as (
    select
        seeds.query_id,
        seeds.profile_id,
        own_lines.basket_key,
        {{ basketry.cast_to_float('sum(' ~ basketry.select_seed_weight() ~ ' * own_lines.weight)') }} as similarity
    from {{ ref('seed_products') }} as seeds
    inner join own_lines on seeds.profile_id = own_lines.query_id and seeds.product_key = own_lines.product_key
    where seeds.is_paired and seeds.is_latest = 1 and {{ basketry.in_query_partition('seeds.query_id') }}
    group by all
),

votes as (
    select
        *,
        {{ vote }} as vote,
        {{ vote }} / sum({{ vote }}) over (partition by query_id) as vote_share
    from similarities
)

select
    seeds.query_id,
    pairs.product_key,
    {{ basketry.select_declared_aggregates() }}
from votes as seeds
inner join own_lines as pairs on seeds.profile_id = pairs.query_id and seeds.basket_key = pairs.basket_key
group by all
