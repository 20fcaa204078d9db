-- The open carts in --live. In the backtest, a sample of the orders of each user's first day in a period: the snapshot
-- holds exactly what a nightly load would know of them. Where orders are few, each is cut several times.
{% set MAX_CUTS_PER_ORDER = 3 %}
{% set CARTS_PER_ANONYMOUS_CART = 8 %}
with first_orders as (
    select
        orders.*,
        folds.snapshot_id,
        folds.fold,
        users.user_hash
    from {{ ref('orders') }} as orders
    inner join {{ ref('task_snapshots') }} as folds on folds.task = 'cart' and orders.period = folds.snapshot_id - 1
    inner join {{ ref('user_index') }} as users on orders.user_key = users.user_key
    qualify orders.order_day = min(orders.order_day) over (partition by orders.user_key, orders.period)
),

cuts as (
    select
        *,
        {{ basketry.unnest_series(MAX_CUTS_PER_ORDER) }} as cut_number
    from first_orders
    where line_count > 1
),

sampled as (
    select
        cuts.*,
        cuts.day - snapshots.cutoff_day as elapsed_days,
        -- Some training carts come without their user, or the ranker would rely on a history that guests lack.
        cuts.fold = 'train'
        and {{ basketry.mix_hash('cuts.user_hash', 'cuts.order_index * 8 + cuts.cut_number') }}
        % {{ CARTS_PER_ANONYMOUS_CART }} = 0 as is_anonymous
    from cuts
    inner join {{ ref('snapshots') }} as snapshots on cuts.snapshot_id = snapshots.snapshot_id
    inner join {{ ref('task_plans') }} as tasks on tasks.task = 'cart'
    qualify
        row_number() over (
            partition by cuts.snapshot_id
            order by
                cuts.cut_number,
                {{ basketry.mix_hash('cuts.user_hash', 'cuts.order_index') }},
                cuts.user_key,
                cuts.order_index
        ) <= tasks.queries_per_snapshot
),

open_carts as (
    select
        user_id,
        user_key,
        order_id,
        cart_session_id,
        {{ basketry.get_day('min(timestamp_ms)') }} as day
    from {{ ref('keyed_live_events') }}
    group by user_id, user_key, order_id, cart_session_id
)

select
    {{ basketry.select_request_columns({
        'snapshot_id': 'snapshot_id', 'user_key': 'user_key', 'order_index': 'order_index', 'cut_number': 'cut_number',
        'is_anonymous': 'is_anonymous', 'elapsed_days': 'elapsed_days'
    }) }}
from sampled
union all
-- No backtest cart is more than a period after its snapshot.
select
    {{ basketry.select_request_columns({
        'user_key': 'open_carts.user_key', 'user_id': 'open_carts.user_id', 'order_id': 'open_carts.order_id',
        'session_id': 'open_carts.cart_session_id',
        'elapsed_days': 'case when settings.is_dated then '
            ~ basketry.clamp('coalesce(open_carts.day - settings.as_of_day, 0)', 0, 'plan.period_days - 1') ~ ' end'
    }) }}
from open_carts
cross join {{ ref('settings') }} as settings
cross join {{ ref('plan') }} as plan
