-- One row per partition of the users and of the products, sized to memory_gb. The scope `all` has one partition.
{% set USER_EVENTS_PER_GB = 1e6 %}
{% set PRODUCT_EVENTS_PER_GB = 2e5 %}
-- depends_on: {{ ref('model_tasks') }}
with scopes as (
    select 'user' as scope, count(*) as key_count, {{ USER_EVENTS_PER_GB }} as events_per_gb
    from {{ ref('user_index') }}
    union all
    select 'product' as scope, count(*) as key_count, {{ PRODUCT_EVENTS_PER_GB }} as events_per_gb
    from {{ ref('catalogue') }}
    union all
    select 'all' as scope, 2147483647 as key_count, 1e15 as events_per_gb
),

sized as (
    select
        scopes.*,
        {{ basketry.floor_to_int('1 + plan.events / (settings.memory_gb * scopes.events_per_gb)') }} as partition_count
    from scopes
    cross join {{ ref('plan') }} as plan
    cross join {{ ref('settings') }} as settings
),

numbered as (
    select
        *,
        {{ basketry.unnest_series('partition_count') }} as partition_number
    from sized
)

select
    scope,
    {{ basketry.floor_to_int('key_count * (partition_number - 1) / partition_count') }} + 1 as first_key,
    {{ basketry.floor_to_int('key_count * partition_number / partition_count') }} as last_key,
    0 as first_profile,
    0 as last_profile
from numbered
