-- Every user today. In the backtest, the users who were known at the cutoff: a sample of those who then bought, and a
-- smaller one of those who didn't, without whom a probability would hold only for those who shop.
{% set BUYERS_PER_NON_BUYER = 3 %}
{% set MIN_NON_BUYERS = 300 %}
with windows as (
    select
        snapshots.snapshot_id,
        snapshots.cutoff_day,
        folds.fold,
        tasks.queries_per_snapshot
    from {{ ref('task_snapshots') }} as folds
    inner join {{ ref('snapshots') }} as snapshots on folds.snapshot_id = snapshots.snapshot_id
    inner join {{ ref('task_plans') }} as tasks on folds.task = tasks.task
    where folds.task = 'next_period'
),

buyers as (
    select distinct
        windows.snapshot_id,
        orders.user_key
    from {{ ref('orders') }} as orders
    cross join {{ ref('settings') }} as settings
    inner join windows on orders.day >= windows.cutoff_day and orders.day < windows.cutoff_day + settings.horizon_days
),

eligible as (
    select
        windows.*,
        users.user_key,
        buyers.user_key is not null as is_buyer,
        {{ basketry.mix_hash('users.user_hash', 'windows.cutoff_day') }} / 2147483647 as draw
    from {{ ref('user_index') }} as users
    inner join windows on users.is_registered or users.first_day < windows.cutoff_day
    left join buyers on windows.snapshot_id = buyers.snapshot_id and users.user_key = buyers.user_key
    where not users.is_guest
),

rates as (
    select
        snapshot_id,
        least(max(queries_per_snapshot) / greatest(count(*) filter (where is_buyer), 1), 1) as buyer_rate,
        least(
            greatest(buyer_rate * count(*) filter (where is_buyer) / {{ BUYERS_PER_NON_BUYER }}, {{ MIN_NON_BUYERS }})
            / greatest(count(*) filter (where not is_buyer), 1),
            1
        ) as non_buyer_rate
    from eligible
    group by snapshot_id
),

sampled as (
    select
        eligible.*,
        case when eligible.is_buyer then rates.buyer_rate else rates.non_buyer_rate end as rate
    from eligible
    inner join rates on eligible.snapshot_id = rates.snapshot_id
)

select
    {{ basketry.select_request_columns({
        'snapshot_id': 'snapshot_id', 'user_key': 'user_key', 'weight': '1 / rate',
        'is_scored': "is_buyer or fold != 'train'"
    }) }}
from sampled
where draw < rate
union all
select {{ basketry.select_request_columns({'user_key': 'user_key', 'user_id': 'visitor_id', 'is_shareable': 'true'}) }}
from {{ ref('user_index') }}
where not is_guest and exists (select 1 from {{ ref('active_tasks') }} where task = 'next_period')
