{{ config(schema='internal') }}
-- One row per relation and each of the published pairs with the most distinct users, in one direction only.
{% set PAIR_COUNT = 6 %}
{% set MIN_LIFT = 2 %}
with shortlist as (
    {% for relation in ['bought_together', 'substitute', 'viewed_together'] %}
        (
            select *
            from {{ ref('related_products') }}
            where relation = '{{ relation }}' {{ 'and lift >= ' ~ MIN_LIFT if relation == 'bought_together' }}
            order by buyer_count desc, product_id asc, related_product_id asc
            limit {{ 2 * PAIR_COUNT }}
        )
        {{ 'union all' if not loop.last }}
    {% endfor %}
),

undirected as (
    select *
    from shortlist
    qualify row_number() over (
        partition by relation, least(product_id, related_product_id), greatest(product_id, related_product_id)
        order by buyer_count desc, confidence desc, product_id asc
    ) = 1
)

select
    pairs.relation,
    row_number() over (
        partition by pairs.relation order by pairs.buyer_count desc, pairs.product_id asc, pairs.related_product_id asc
    ) as pair_rank,
    products.name,
    others.name as other_name,
    pairs.buyer_count,
    pairs.confidence,
    pairs.lift
from undirected as pairs
inner join {{ ref('report_products') }} as products on pairs.product_id = products.product_id
inner join {{ ref('report_products') }} as others on pairs.related_product_id = others.product_id
qualify pair_rank <= {{ PAIR_COUNT }}
