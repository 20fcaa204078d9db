-- One row per window and user. Every other column is a feature. They are rates and ratios, not counts, because the
-- live window has a longer history than any training window.
{% set PRIOR_ORDERS = 0.3 %}
with pooled as (
    select
        window_id,
        (sum(days_since_first_order) + 1) / (sum(order_count - 1) + 1) as gap_days,
        greatest(sum(total_spend) / sum(order_count), 1e-6) as order_value
    from {{ ref('forecast_totals') }}
    group by all
),

rates as (
    select
        totals.*,
        windows.window_days,
        windows.history_days,
        pooled.order_value as pooled_value,
        -- Decayed repeat orders over decayed days of exposure, with a prior of one order in the shop's mean gap.
        {% for half_life in [14, 45, 180] %}
            {% set first_weight = basketry.decay('totals.days_since_first_order', half_life) %}
            (totals.orders_{{ half_life }} - {{ first_weight }} + 1)
            / ((1 - {{ first_weight }}) * {{ half_life }} / ln(2) + pooled.gap_days) as rate_{{ half_life }},
        {% endfor %}
        (totals.spend_180 + {{ PRIOR_ORDERS }} * pooled.order_value) / (totals.orders_180 + {{ PRIOR_ORDERS }})
            as order_value
    from {{ ref('forecast_totals') }} as totals
    inner join pooled on totals.window_id = pooled.window_id
    inner join {{ ref('forecast_windows') }} as windows on totals.window_id = windows.window_id
)

select
    window_id,
    user_key,
    {% for name, value in [
        ('order_rate', 'rate_180'),
        ('spend_rate', 'rate_180 * order_value'),
        ('orders_at_rate', 'rate_180 * window_days'),
        ('orders_at_recent_rate', 'rate_45 * window_days'),
        ('rate_trend_45', 'rate_45 / rate_180'),
        ('rate_trend_14', 'rate_14 / rate_180'),
        ('missed_orders', 'rate_180 * days_since_last_order'),
        ('relative_value', 'order_value / pooled_value'),
        ('value_trend', '(spend_45 / order_value + ' ~ PRIOR_ORDERS ~ ') / (orders_45 + ' ~ PRIOR_ORDERS ~ ')'),
        ('value_skew', 'ln(1 + total_spend / order_count) - mean_log_spend'),
        ('order_count', 'order_count'),
        ('mean_order_size', 'mean_order_size'),
        ('weeks_per_order', 'active_weeks / order_count'),
        ('active_week_share', 'active_weeks / (days_since_first_order / 7 + 4)'),
        ('active_month_share', 'active_months / ceil(days_since_first_order / 30)'),
        ('tenure_share', 'days_since_first_order / history_days'),
        ('days_since_last_order', 'days_since_last_order'),
        ('recency_share', 'days_since_last_order / history_days'),
        ('recency_in_windows', 'days_since_last_order / window_days')
    ] %}
        {{ basketry.cast_to_float(value) }} as {{ name }}{{ ',' if not loop.last }}
    {% endfor %}
from rates
