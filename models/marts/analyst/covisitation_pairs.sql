-- One row per kind of co-visitation, product and neighbour with enough distinct users, as of today.
with pairs as (
    {% for weight in ['click', 'buy', 'buy_to_buy', 'forward', 'next_step', 'near_in_steps', 'near_in_time'] %}
        select
            snapshot_id,
            '{{ weight }}' as kind,
            product_key,
            other_key,
            {{ basketry.cast_to_float(weight ~ ' * smoothed_product_visits') }} as weight,
            buyer_count
        from {{ ref('covisit_pairs') }}
        where {{ weight }} > 0
        union all
    {% endfor %}
    select
        snapshot_id,
        'recent_purchases' as kind,
        product_key,
        other_key,
        cosine as weight,
        buyer_count
    from {{ ref('recent_pairs') }}
)

select
    pairs.kind,
    {{ basketry.select_pair_names('other') }},
    pairs.weight,
    pairs.buyer_count
from pairs
inner join {{ ref('catalogue') }} as products on pairs.product_key = products.product_key
inner join {{ ref('catalogue') }} as others on pairs.other_key = others.product_key
where pairs.snapshot_id = 0 and pairs.buyer_count >= {{ basketry.get_min_buyer_count() }}
