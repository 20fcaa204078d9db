-- One row per pair. Every column but the three keys is a feature.
{% set RELATIONS = ['name', 'buyers'] %}
with affinities as (
    select
        pairs.window_id,
        pairs.product_key,
        pairs.user_key,
        {% for relation in RELATIONS %}
            {% set is_related = "case when neighbours.relation = '" ~ relation ~ "' then " %}
            sum({{ is_related }} history.weight * neighbours.share end) as {{ relation }}_share,
            count({{ is_related }} 1 end) as {{ relation }}_count,
        {% endfor %}
        sum(case when neighbours.relation = 'name' then history.weight * power(neighbours.score, 3) end) as name_sum,
        max(case when neighbours.relation = 'name' then history.weight * neighbours.score end) as name_max
    from {{ ref('audience_neighbours') }} as neighbours
    inner join {{ ref('audience_history') }} as history
        on neighbours.window_id = history.window_id and neighbours.other_key = history.product_key
    inner join {{ ref('audience_pairs') }} as pairs
        on
            neighbours.window_id = pairs.window_id
            and neighbours.product_key = pairs.product_key
            and history.user_key = pairs.user_key
    group by all
),

totals as (
    select window_id, sum(weight_sum) as weight_sum
    from {{ ref('audience_product_stats') }}
    group by all
)

select
    users.*,
    pairs.product_key,
    {% for name, value in [
        ('buyer_count', 'targets.buyer_count'),
        ('recent_buyers', 'targets.recent_buyers'),
        ('days_since_last_sale', 'targets.days_since_last_sale'),
        ('age_share', 'targets.age_share'),
        ('price_difference', 'targets.log_price - users.mean_log_price'),
        ('price_distance', 'abs(targets.log_price - users.mean_log_price) / (users.log_price_deviation + 0.5e0)'),
        ('name_sum', 'coalesce(affinities.name_sum, 0)'),
        ('name_max', 'coalesce(affinities.name_max, 0)'),
        ('name_mean', 'coalesce(affinities.name_sum, 0) / (users.purchases_90 + 5)')
    ] %}
        {{ basketry.cast_to_float(value) }} as {{ name }},
    {% endfor %}
    {% for relation in RELATIONS %}
        {% set affinity = 'coalesce(affinities.' ~ relation ~ '_share, 0) * totals.weight_sum' %}
        {{ basketry.cast_to_float('coalesce(affinities.' ~ relation ~ '_count, 0)') }} as {{ relation }}_count,
        {{ basketry.cast_to_float(affinity) }} as {{ relation }}_affinity,
        {{ basketry.cast_to_float(affinity ~ ' / (users.purchases_90 + 5)') }} as {{ relation }}_lift
        {{- ',' if not loop.last }}
    {% endfor %}
from {{ ref('audience_pairs') }} as pairs
inner join {{ ref('audience_users') }} as users on pairs.window_id = users.window_id and pairs.user_key = users.user_key
inner join {{ ref('audience_targets') }} as targets
    on pairs.window_id = targets.window_id and pairs.product_key = targets.product_key
inner join totals on pairs.window_id = totals.window_id
left join affinities
    on
        pairs.window_id = affinities.window_id
        and pairs.product_key = affinities.product_key
        and pairs.user_key = affinities.user_key
