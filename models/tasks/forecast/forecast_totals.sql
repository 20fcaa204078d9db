-- One row per window and user with a purchase before its cutoff. An order here is a day with a purchase.
select
    window_id,
    user_key,
    cast(count(*) as int) as order_count,
    min(days_ago) as days_since_last_order,
    max(days_ago) as days_since_first_order,
    cast(count(distinct floor((days_ago - 1) / 7)) as int) as active_weeks,
    cast(count(distinct floor((days_ago - 1) / 30)) as int) as active_months,
    {% for half_life in [14, 45, 180] %}
        {% set weight = basketry.decay('days_ago', half_life) %}
        {{ basketry.cast_to_float('sum(' ~ weight ~ ')') }} as orders_{{ half_life }},
        {{ basketry.cast_to_float('sum(spend * ' ~ weight ~ ')') }} as spend_{{ half_life }},
    {% endfor %}
    {{ basketry.cast_to_float('sum(spend)') }} as total_spend,
    {{ basketry.cast_to_float('avg(ln(1 + spend))') }} as mean_log_spend,
    {{ basketry.cast_to_float('avg(product_count)') }} as mean_order_size
from {{ ref('forecast_history') }}
group by all
