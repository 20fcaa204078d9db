{{ config(materialized='partitioned_table', schema='internal') }}
-- One row per category or department: the mean of its repeat buyers' mean gaps. Every build pays for this table, so a
-- large shop's comes from the sample of users.
select
    group_key,
    {{ basketry.cast_to_float('avg(mean_gap_days)') }} as mean_gap_days
from {{ ref('user_group_habits') }}
where user_key <= (select last_sampled_user from {{ ref('plan') }})
group by all
