{{ config(schema=none) }}
-- One row per product, relation and each of its closest eligible products. A pair that comes from behaviour rests
-- on enough distinct users.
{% set RELATED_COUNT = 10 %}
with similar_pairs as (
    select matches.*
    from {{ ref('similar_products') }} as matches
    inner join {{ ref('product_ranks') }} as eligible
        on eligible.snapshot_id = 0 and matches.other_key = eligible.product_key
),

unmatched as (
    select product_key from {{ ref('catalogue') }} where name != product_id
    except
    select product_key from similar_pairs
),

related as (
    {% for relation, model_name, score, has_snapshots in [
        ('bought_together', 'product_rules', 'cosine', true),
        ('added_next', 'product_transitions', 'probability', true),
        ('substitute', 'product_replacements', 'replacement_rate', false),
        ('viewed_together', 'covisit_pairs', 'click * smoothed_product_visits', true)
    ] %}
        select
            '{{ relation }}' as relation,
            product_key,
            other_key,
            {{ basketry.cast_to_float(score) }} as score,
            buyer_count
        from {{ ref(model_name) }}
        where buyer_count >= {{ basketry.get_min_buyer_count() }}{{ ' and snapshot_id = 0' if has_snapshots }}
        union all
    {% endfor %}
    select
        'similar' as relation,
        product_key,
        other_key,
        similarity as score,
        null as buyer_count
    from similar_pairs
    union all
    -- A product that shares no token with an eligible one gets the best-sellers, with a score of 0.
    select
        'similar' as relation,
        unmatched.product_key,
        best_sellers.product_key as other_key,
        0 as score,
        null as buyer_count
    from unmatched
    inner join {{ ref('product_ranks') }} as best_sellers on unmatched.product_key != best_sellers.product_key
    where best_sellers.snapshot_id = 0 and best_sellers.varied_rank <= {{ RELATED_COUNT }}
),

ranked as (
    select
        related.*,
        row_number() over (
            partition by related.relation, related.product_key order by related.score desc, related.other_key asc
        ) as list_rank
    from related
    inner join {{ ref('product_ranks') }} as eligible
        on eligible.snapshot_id = 0 and related.other_key = eligible.product_key
    qualify list_rank <= {{ RELATED_COUNT }}
)

select
    products.product_id,
    products.name,
    ranked.relation,
    cast(ranked.list_rank as int) as rank,
    others.product_id as related_product_id,
    others.name as related_name,
    ranked.score,
    rules.support,
    rules.confidence,
    rules.lift,
    ranked.buyer_count
from ranked
inner join {{ ref('catalogue') }} as products on ranked.product_key = products.product_key
inner join {{ ref('catalogue') }} as others on ranked.other_key = others.product_key
left join {{ ref('product_rules') }} as rules
    on
        rules.snapshot_id = 0
        and rules.buyer_count is not null
        and ranked.product_key = rules.product_key
        and ranked.other_key = rules.other_key
where not products.is_blocked
order by products.product_id, ranked.relation, ranked.list_rank
