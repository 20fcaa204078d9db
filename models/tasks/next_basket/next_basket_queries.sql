-- Every user today, or the orders that --live announces. In the backtest, a sample of each period's first orders.
{% set MIN_ORDERS_BEFORE_CART = 4 %}
with first_orders as (
    select
        orders.*,
        folds.snapshot_id,
        snapshots.cutoff_day,
        {{ basketry.mix_hash('users.user_hash', 'orders.order_index') }} as draw
    from {{ ref('orders') }} as orders
    inner join {{ ref('task_snapshots') }} as folds
        on folds.task = 'next_basket' and orders.period = folds.snapshot_id - 1
    inner join {{ ref('snapshots') }} as snapshots on folds.snapshot_id = snapshots.snapshot_id
    inner join {{ ref('user_index') }} as users on orders.user_key = users.user_key
    where not orders.is_guest
    qualify orders.order_index = min(orders.order_index) over (partition by orders.user_key, orders.period)
),

sampled as (
    select first_orders.*
    from first_orders
    cross join {{ ref('settings') }} as settings
    inner join {{ ref('task_plans') }} as tasks on tasks.task = 'next_basket'
    where first_orders.order_index > case when settings.last_order_as_cart then {{ MIN_ORDERS_BEFORE_CART }} else 1 end
    qualify
        row_number() over (partition by first_orders.snapshot_id order by first_orders.draw, first_orders.user_key)
        <= tasks.queries_per_snapshot
),

announced as (
    select
        user_id,
        user_key,
        order_id,
        cart_session_id,
        min(timestamp_ms) as timestamp_ms,
        max(days_since_prior_order) as gap_days,
        min(weekday) as weekday,
        min(hour) as hour
    from {{ ref('keyed_live_events') }}
    group by all
)

-- Training knows the day and hour of an order only if the live queries do.
select
    {{ basketry.select_request_columns({
        'snapshot_id': 'sampled.snapshot_id', 'user_key': 'sampled.user_key', 'order_index': 'sampled.order_index',
        'elapsed_days':
            'case when plan.knows_gap then coalesce(sampled.day - sampled.cutoff_day, sampled.gap_days) end',
        'weekday': 'case when plan.knows_hour then sampled.weekday end',
        'hour': 'case when plan.knows_hour then sampled.hour end'
    }) }}
from sampled
cross join {{ ref('plan') }} as plan
union all
select
    {{ basketry.select_request_columns({
        'user_key': 'announced.user_key', 'user_id': 'announced.user_id', 'order_id': 'announced.order_id',
        'session_id': 'announced.cart_session_id',
        'elapsed_days': 'case when not plan.knows_gap then null when settings.is_dated then ' ~ basketry.clamp(
            basketry.get_day('announced.timestamp_ms') ~ ' - settings.as_of_day', 0, 'plan.period_days - 1'
        ) ~ ' else floor(announced.gap_days) end',
        'weekday': 'case when plan.knows_hour then coalesce(' ~ basketry.get_weekday('announced.timestamp_ms')
            ~ ', announced.weekday) end',
        'hour': 'case when plan.knows_hour then coalesce(' ~ basketry.get_hour('announced.timestamp_ms')
            ~ ', announced.hour) end'
    }) }}
from announced
cross join {{ ref('plan') }} as plan
cross join {{ ref('settings') }} as settings
where plan.has_live_orders
union all
select {{ basketry.select_request_columns({'user_key': 'user_key', 'user_id': 'visitor_id', 'is_shareable': 'true'}) }}
from {{ ref('user_index') }}
where
    not is_guest
    and exists (select 1 from {{ ref('active_tasks') }} where task = 'next_basket')
    and not (select has_live_orders from {{ ref('plan') }})
