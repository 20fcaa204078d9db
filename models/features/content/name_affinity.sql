{{ config(meta={
    'grain': ['query_id', 'product_key'], 'partition_by': 'profile', 'group': 'names', 'tasks': ['next_period'],
    'non_features': ['source_score']
}) }}
-- One row per profile and product that is similar to one of the user's main products. A weak match with a product
-- that sells little is left out: it would rarely be a candidate, and such pairs are most of the work.
{% set PRODUCTS_PER_NEIGHBOUR = 2 %}
{% set MIN_STRENGTH = 0.2 %}
{% set MAX_NEW_PRODUCT_RANK = 5 %}
{% set MIN_NEW_PRODUCT_SIMILARITY = 0.7 %}
with bought as (
    select
        query_id,
        product_key,
        decayed_frequency,
        days_since_last,
        row_number() over (partition by query_id {{ basketry.order_by_score('decayed_frequency', 'product_key') }})
            as frequency_rank
    from {{ ref('user_product_counts') }}
    where
        {{ basketry.in_query_partition('query_id') }}
        and product_key in (select matches.product_key from {{ ref('similar_products') }} as matches)
    qualify frequency_rank <= {{ PRODUCTS_PER_NEIGHBOUR * basketry.get_max_neighbours() }}
),

seeds as (
    select
        bought.*,
        {{ basketry.decay('bought.days_since_last', 60) }} as recency,
        queries.snapshot_id
    from bought
    inner join {{ ref('queries') }} as queries on bought.query_id = queries.query_id
    inner join {{ ref('task_plans') }} as tasks on tasks.task = 'next_period'
    where bought.frequency_rank <= {{ PRODUCTS_PER_NEIGHBOUR }} * tasks.neighbour_count
),

pairs as (
    select
        used.snapshot_id,
        matches.product_key,
        matches.other_key,
        cast(matches.similarity as double) as similarity,
        demand.relative_demand
    from (select distinct snapshot_id, product_key from seeds) as used
    inner join {{ ref('similar_products') }} as matches on used.product_key = matches.product_key
    inner join {{ ref('named_product_demand') }} as demand
        on used.snapshot_id = demand.snapshot_id and matches.other_key = demand.product_key
    where
        matches.match_rank <= (select max(neighbour_count) from {{ ref('task_plans') }} where task = 'next_period')
        and (
            matches.similarity * matches.similarity * demand.relative_demand >= {{ MIN_STRENGTH }}
            or (demand.is_new and matches.match_rank <= {{ MAX_NEW_PRODUCT_RANK }})
            or (demand.is_new and matches.relative_similarity >= {{ MIN_NEW_PRODUCT_SIMILARITY }})
        )
)

select
    seeds.query_id,
    pairs.other_key as product_key,
    {% for name, value in [
        ('similar_frequency', 'sum(pairs.similarity * pairs.similarity * seeds.decayed_frequency)'),
        ('similarity_max', 'max(pairs.similarity)'),
        ('recent_similarity_max', 'max(pairs.similarity * seeds.recency)'),
        ('source_score', 'sum(pairs.similarity * pairs.similarity * seeds.decayed_frequency * pairs.relative_demand)')
    ] %}
        {{ basketry.cast_to_float(value) }} as {{ name }}{{ ',' if not loop.last }}
    {% endfor %}
from seeds
inner join pairs on seeds.snapshot_id = pairs.snapshot_id and seeds.product_key = pairs.product_key
group by seeds.query_id, pairs.other_key
