{{ config(meta={'partition_by': 'product'}) }}
-- One row per group snapshot, product and each of its strongest rules.
with ranked as (
    select
        *,
        row_number() over (
            partition by snapshot_id, product_key
            {{ basketry.order_by_score('cosine + recent_confidence', 'other_key') }}
        ) as rule_rank
    from {{ ref('rule_measures') }}
    qualify rule_rank <= {{ basketry.get_max_neighbours() }}
),

strongest as (
    select *
    from ranked
    where rule_rank <= {{ basketry.get_neighbour_count() }}
)

select
    strongest.snapshot_id,
    strongest.product_key,
    strongest.other_key,
    strongest.baskets,
    strongest.buyer_count,
    strongest.support,
    strongest.confidence,
    strongest.lift,
    strongest.recent_confidence,
    strongest.reverse_confidence,
    strongest.cosine,
    {% for name, value in [
        ('confidence_lift', 'strongest.confidence * strongest.lift'),
        ('cubed_confidence', 'power(strongest.recent_confidence, 3)'),
        ('squared_cosine', 'power(strongest.cosine, 2)'),
        ('strength', 'squared_cosine + cubed_confidence + strongest.recent_confidence / 50'),
        ('is_publishable', 'case when strongest.buyer_count is not null and not catalogue.is_blocked then 1 end')
    ] %}
        {{ basketry.cast_to_float(value) }} as {{ name }}{{ ',' if not loop.last }}
    {% endfor %}
from strongest
inner join {{ ref('catalogue') }} as catalogue on strongest.product_key = catalogue.product_key
