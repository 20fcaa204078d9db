{{ config(materialized='ephemeral') }}
-- The purchases of the sampled users.
select *
from {{ ref('purchases') }}
where user_key <= (select last_sampled_user from {{ ref('plan') }})
