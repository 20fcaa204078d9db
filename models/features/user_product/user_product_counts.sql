{{ config(meta={'group': 'repurchase', 'non_features': ['is_bought', 'repurchase_score', 'last_quantity']}) }}
-- One row per profile and product that the user has bought: counts, rates, and how due it is.
with counts as (
    select
        query_id,
        product_key,
        cast(count(*) as int) as times_ordered,
        cast(count(case when is_new_day then 1 end) as int) as days_bought,
        cast(count(case when orders_ago <= 5 then 1 end) as int) as times_in_last_5_orders,
        cast(count(case when days_ago <= 90 then 1 end) as int) as times_in_90_days,
        min(orders_ago) - 1 as orders_since_last,
        min(orders_ago + orders_since_previous) - 1 as orders_since_second_last,
        max(orders_ago) as orders_since_first,
        -- The streak that reaches the latest order began at the latest purchase that didn't follow another.
        min(case when coalesce(orders_since_previous, 0) != 1 then orders_ago end) as streak_start,
        min(days_ago) as days_since_last,
        min(case when is_new_day then days_ago + days_since_previous end) as days_since_second_last,
        max(days_ago) as days_since_first,
        max(days_since_previous) as longest_gap_days,
        {% for days in [10, 60, 300] %}
            sum({{ basketry.decay('case when is_new_day then days_ago end', days) }}) as count_decayed_{{ days }}_days,
        {% endfor %}
        {% for days in [30, 150] %}
            sum(weeks_covered * {{ basketry.decay('days_ago', days) }}) as weeks_decayed_{{ days }}_days,
        {% endfor %}
        {% for orders in [2, 6, 20] %}
            sum({{ basketry.decay('orders_ago - 1', orders) }}) as count_decayed_{{ orders }}_orders,
        {% endfor %}
        avg(position / order_size) as mean_relative_position,
        avg(order_size) as mean_order_size,
        sum(quantity) as units,
        min_by(quantity, orders_ago) as last_quantity
    from {{ ref('past_purchases') }}
    group by all
),

gaps as (
    select
        *,
        {{ basketry.divide('days_since_first - days_since_last', 'days_bought - 1') }} as mean_gap_days
    from counts
)

select
    gaps.query_id,
    gaps.product_key,
    cast(1 as tinyint) as is_bought,
    {% for name in [
        'times_ordered', 'days_bought', 'times_in_last_5_orders', 'times_in_90_days', 'orders_since_last',
        'orders_since_second_last', 'orders_since_first', 'days_since_last', 'days_since_second_last',
        'days_since_first', 'last_quantity'
    ] %}
        gaps.{{ name }},
    {% endfor %}
    case when gaps.orders_since_last > 0 then 0 else gaps.streak_start end as streak_length,
    {% for name in [
        'count_decayed_10_days', 'count_decayed_300_days', 'count_decayed_2_orders', 'count_decayed_6_orders',
        'count_decayed_20_orders', 'mean_relative_position', 'mean_order_size', 'units', 'mean_gap_days'
    ] %}
        {{ basketry.cast_to_float('gaps.' ~ name) }} as {{ name }},
    {% endfor %}
    {% for name, value in [
        ('decayed_frequency', 'coalesce(gaps.count_decayed_60_days, gaps.count_decayed_6_orders)'),
        ('repurchase_score', 'nullif(gaps.times_in_90_days, 0) / (1 + gaps.days_since_last / 7)'),
        ('reorder_score', '(gaps.times_ordered - 1) / (gaps.orders_since_last + 1)'),
        ('order_share', 'gaps.times_ordered / users.order_count'),
        ('rate_since_first', 'gaps.times_ordered / gaps.orders_since_first'),
        ('recent_order_share', 'gaps.count_decayed_6_orders * (1 - ' ~ basketry.decay(1, 6) ~ ') / (1 - '
            ~ basketry.decay('users.order_count', 6) ~ ')'),
        ('week_share_30_days', 'gaps.weeks_decayed_30_days / (users.weeks_decayed_30_days + 0.5e0)'),
        ('week_share_150_days', 'gaps.weeks_decayed_150_days / (users.weeks_decayed_150_days + 0.5e0)'),
        ('trended_week_share', 'week_share_150_days * products.fast_over_slow_sales'),
        ('due_ratio', basketry.divide('gaps.days_since_last', 'gaps.mean_gap_days')),
        ('everyones_due_ratio', basketry.divide('gaps.days_since_last', 'products.mean_gap_days')),
        ('longest_gap_ratio', basketry.divide('gaps.days_since_last', 'gaps.longest_gap_days')),
        ('order_due_ratio', basketry.divide(
            '(gaps.orders_since_last + 1) * (gaps.times_ordered - 1)',
            'gaps.orders_since_first - gaps.orders_since_last - 1'
        )),
        ('last_quantity_ratio', basketry.divide('gaps.last_quantity * gaps.times_ordered', 'gaps.units'))
    ] %}
        {{ basketry.cast_to_float(value) }} as {{ name }}{{ ',' if not loop.last }}
    {% endfor %}
from gaps
inner join {{ ref('queries') }} as queries on gaps.query_id = queries.query_id
inner join {{ ref('user_stats') }} as users on gaps.query_id = users.query_id
inner join {{ ref('product_stats') }} as products
    on queries.snapshot_id = products.snapshot_id and gaps.product_key = products.product_key
