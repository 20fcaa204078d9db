{{ config(schema=none, tags='evidence') }}
-- One row per strategy. Tied values share their mean rank.
with ranked as (
    select
        *,
        {% for column in ['order_probability', 'expected_spend', 'spend'] %}
            (rank() over (partition by strategy order by {{ column }}))
            + ((count(*) over (partition by strategy, {{ column }})) - 1) / 2 as {{ column }}_rank
            {{- ',' if not loop.last }}
        {% endfor %}
    from {{ ref('forecast_results') }}
)

select
    strategy,
    window_days,
    count(*) as users,
    {% for name, value in [
        ('auc', basketry.divide(
            'avg(case when has_order = 1 then order_probability_rank end) - (sum(has_order) + 1) / 2',
            'count(*) - sum(has_order)'
        )),
        ('brier', 'avg(power(order_probability - has_order, 2))'),
        ('spearman', basketry.divide(
            'covar_pop(expected_spend_rank, spend_rank)', 'stddev_pop(expected_spend_rank) * stddev_pop(spend_rank)'
        )),
        ('mae', 'avg(abs(expected_spend - spend))'),
        ('spend_ratio', basketry.divide('sum(expected_spend)', 'sum(spend)'))
    ] %}
        {{ basketry.cast_to_float(value) }} as {{ name }}{{ ',' if not loop.last }}
    {% endfor %}
from ranked
group by strategy, window_days
