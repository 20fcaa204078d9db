-- forecast_metrics in the columns of `leaderboard`. Nothing is chosen between strategies, so there is no validation.
{% for list, metric in [('order_probability', 'auc'), ('expected_spend', 'mae')] %}
    select
        '{{ list }}' as list,
        strategy,
        '{{ metric }}' as metric,
        cast(null as int) as k,
        cast(null as float) as validation,
        {{ metric }} as test,
        cast(null as float) as test_low,
        cast(null as float) as test_high,
        cast(users as int) as test_queries,
        strategy = 'ensemble' as is_published,
        strategy = 'bg_nbd' as is_baseline,
        'forecast' as task
    from {{ ref('forecast_metrics') }}
    where {{ metric }} is not null
    {{ 'union all' if not loop.last }}
{% endfor %}
