-- One row per user and product that they have bought, as of today: the rankers' features, and some that only
-- analysts need.
with lines as (
    select
        profiles.user_id,
        profiles.profile_id as query_id,
        events.*,
        count(*) over (partition by profiles.user_id, events.product_key, events.weekday) as weekday_count
    from {{ ref('period_events') }} as events
    inner join {{ ref('profiles') }} as profiles on profiles.snapshot_id = 0 and events.user_key = profiles.user_key
    where events.event_type = 'order'
),

pairs as (
    select
        lines.user_id,
        catalogue.product_id,
        catalogue.name,
        catalogue.category,
        catalogue.department,
        lines.query_id,
        lines.product_key,
        avg(lines.position) as mean_position,
        avg(lines.price) as mean_price_paid,
        -- The mode, and the earliest weekday in a tie. DuckDB's mode() keeps a filter on user_id from the events.
        max_by(lines.weekday, lines.weekday_count * 8 - lines.weekday) as usual_weekday,
        avg(lines.hour) as mean_hour,
        max(lines.days_since_previous) as longest_gap_days
    from lines
    inner join {{ ref('catalogue') }} as catalogue on lines.product_key = catalogue.product_key
    group by all
),

features as (
    select *
    from pairs
    inner join {{ ref('user_product_counts') }} using (query_id, product_key)
)

select
    features.*,
    (features.times_ordered - 1) / features.times_ordered as reorder_rate,
    {{ basketry.divide('features.days_since_last', 'features.days_since_second_last - features.days_since_last') }}
        as latest_gap_ratio,
    abs(ln(products.usual_price / users.typical_price_paid)) as price_distance,
    {% for level in ['category', 'department'] %}
        {% set days_since_last = 'profiles.day - ' ~ level ~ '_habits.last_day' %}
        {{ level }}_habits.orders_with / profiles.order_count as {{ level }}_order_share,
        {{ days_since_last }} as {{ level }}_days_since_last,
        {{ level }}_habits.mean_gap_days as {{ level }}_mean_gap_days,
        {{ basketry.divide(days_since_last, level ~ '_habits.mean_gap_days') }} as {{ level }}_due_ratio,
        {{ basketry.divide(days_since_last, level ~ '_gaps.mean_gap_days') }} as {{ level }}_everyones_due_ratio,
        features.times_ordered / {{ level }}_habits.orders_with as {{ level }}_loyalty,
    {% endfor %}
    features.orders_since_last - (profiles.order_count - category_habits.last_order_index)
        as orders_from_product_to_category
from features
inner join {{ ref('profiles') }} as profiles on features.query_id = profiles.profile_id
inner join {{ ref('user_stats') }} as users on features.query_id = users.query_id
inner join {{ ref('product_stats') }} as products
    on products.snapshot_id = 0 and features.product_key = products.product_key
inner join {{ ref('product_slots') }} as slots on features.product_key = slots.product_key
{% for level in ['category', 'department'] %}
    left join {{ ref('user_group_habits') }} as {{ level }}_habits
        on features.user_id = {{ level }}_habits.user_id and slots.{{ level }} = {{ level }}_habits.group_key
    left join {{ ref('group_gaps') }} as {{ level }}_gaps on slots.{{ level }} = {{ level }}_gaps.group_key
{% endfor %}
