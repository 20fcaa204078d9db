{{ config(tags='evidence') }}
-- One row per task, fold and tenth of probability: what was predicted against what happened, over products bought
-- before.
with outcomes as (
    select
        queries.task,
        queries.fold,
        queries.weight,
        {{ basketry.clamp('cast(repeats.probability as double)', '1e-7', '1 - 1e-7') }} as probability,
        cast(labels.query_id is not null as int) as outcome
    from {{ source('results', 'probabilities') }} as repeats
    inner join {{ ref('held_out_queries') }} as queries on repeats.query_id = queries.query_id
    left join {{ ref('labels') }} as labels
        on repeats.query_id = labels.query_id and repeats.product_key = labels.product_key
)

select
    task,
    fold,
    {{ basketry.floor_to_int('probability * 10') }} / 10 as bin_start,
    count(*) as products,
    round(sum(weight), 6) as weight,
    {% for name, value in [
        ('mean_probability', 'probability'),
        ('observed_rate', 'outcome'),
        ('brier_score', 'power(probability - outcome, 2)'),
        ('log_loss', '-ln(case outcome when 1 then probability else 1 - probability end)')
    ] %}
        round(sum(outcomes.weight * {{ value }}) / sum(outcomes.weight), 9) as {{ name }}{{ ',' if not loop.last }}
    {% endfor %}
from outcomes
group by all
