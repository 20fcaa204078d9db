{{ config(meta={'group': 'browsing'}) }}
-- One row per profile and product that the user clicked or added to a cart before the cutoff.
select
    query_id,
    product_key,
    {% for event_type in ['click', 'cart'] %}
        cast(count(*) filter (where event_type = '{{ event_type }}') as int) as {{ event_type }}s,
        min(days_ago) filter (where event_type = '{{ event_type }}') as days_since_{{ event_type }},
    {% endfor %}
    {{ basketry.cast_to_float(
        'sum(' ~ basketry.get_event_weight('event_type') ~ ' * ' ~ basketry.decay('coalesce(days_ago, 0)', 7) ~ ')'
    ) }} as interest
from {{ ref('history') }}
where event_type in ('click', 'cart')
group by all
