{{ config(schema=none) }}
-- One row per kind of product. A buyer's rank among all users is estimated from the weights of the sampled ones.
{% set TOP_SHARE = 0.1 %}
with ranked as (
    select
        targets.kind,
        pairs.*,
        scores.probability,
        {% for name, score in [('model', 'scores.probability'), ('baseline', 'users.purchases_90')] %}
            (sum(pairs.weight) over (partition by pairs.product_key order by {{ score }} desc, pairs.user_key asc))
            <= {{ TOP_SHARE }} * (sum(pairs.weight) over (partition by pairs.product_key)) as is_{{ name }}_hit
            {{- ',' if not loop.last }}
        {% endfor %}
    from {{ source('results', 'audience_scores') }} as scores
    inner join {{ ref('audience_pairs') }} as pairs
        on pairs.window_id = 1 and scores.product_key = pairs.product_key and scores.user_key = pairs.user_key
    inner join {{ ref('audience_users') }} as users on users.window_id = 1 and pairs.user_key = users.user_key
    inner join {{ ref('audience_targets') }} as targets
        on targets.window_id = 1 and pairs.product_key = targets.product_key
)

select
    kind,
    (select max(window_days) from {{ ref('audience_windows') }}) as window_days,
    count(distinct product_key) as products,
    cast(sum(label) as int) as buyers,
    {{ basketry.cast_to_float('sum(probability * weight)') }} as expected_buyers,
    {{ basketry.cast_to_float('sum(case when is_model_hit then label else 0 end) / sum(label)') }} as recall,
    {{ basketry.cast_to_float('sum(case when is_baseline_hit then label else 0 end) / sum(label)') }} as baseline_recall
from ranked
group by kind
having sum(label) > 0
