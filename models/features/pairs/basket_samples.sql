{{ config(materialized='view') }}
-- One row per group snapshot and line of a basket that it holds: what EASE learns from. A large shop's are from a
-- sample of its users. A basket of the latest period and one product weighs 1.
select
    periods.snapshot_id,
    lines.basket_key,
    lines.product_key,
    {{ basketry.cast_to_float('lines.weight / ' ~ basketry.decay('periods.snapshot_id', 20)) }} as weight
from {{ ref('basket_lines') }} as lines
inner join {{ ref('snapshot_periods') }} as periods on lines.period = periods.period
where periods.is_group_snapshot and lines.user_key <= (select last_sampled_user from {{ ref('plan') }})
