{{ config(tags='evidence') }}
-- One row per task, list, segment and ordered pair of strategies: the difference on test, with a paired interval.
select
    list,
    segment,
    strategy,
    other,
    users,
    value,
    value - difference as other_value,
    difference,
    difference_low,
    difference_high,
    lift,
    lift_low,
    lift_high,
    difference_low > 0 or difference_high < 0 as is_clear,
    task
from {{ source('results', 'intervals') }}
where strategy != other
