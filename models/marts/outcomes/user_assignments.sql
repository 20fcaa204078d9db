{{ config(materialized='view', schema='internal') }}
-- One row per known user who has not opted out, whatever the task: a request can come from any of them.
select
    users.user_key,
    users.visitor_id as user_id,
    {{ basketry.is_in_control_group('users.visitor_id') }} as is_control
from {{ ref('user_index') }} as users
cross join {{ ref('settings') }} as settings
where
    not users.is_guest
    and users.visitor_id not in (
        select recipe.value from {{ ref('stg_recipe') }} as recipe where recipe.name = 'opted_out_users'
    )
