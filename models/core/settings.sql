-- One row: the recipe, with a default for whatever it leaves out.
with recipe as (
    select
        {{ basketry.get_named_value('as_of', 'date') }} as requested_as_of,
        coalesce({{ basketry.get_named_value('horizon_days', 'int') }}, 7) as horizon_days,
        coalesce({{ basketry.get_named_value('list_size', 'int') }}, 20) as list_size,
        coalesce({{ basketry.get_named_value('last_order_as_cart', 'boolean') }}, false) as last_order_as_cart,
        {{ basketry.get_named_value('due_probability', 'double') }} as due_probability,
        coalesce({{ basketry.get_named_value('control_share', 'double') }}, 0) as control_share,
        coalesce({{ basketry.get_named_value('experiment_salt', 'string') }}, 'control') as experiment_salt,
        coalesce({{ basketry.get_named_value('one_per_variant_group', 'boolean') }}, true) as one_per_variant_group,
        {{ basketry.get_named_value('max_per_category', 'int') }} as max_per_category,
        {{ basketry.get_named_value('unsold_days', 'int') }} as unsold_days,
        {{ basketry.get_named_value('campaign_rules', 'string') }} is not null as has_campaign_rules,
        {{ basketry.get_named_value('revenue_weight', 'double') }} as revenue_weight,
        {{ basketry.get_named_value('margin_weight', 'double') }} as margin_weight,
        {{ basketry.get_named_value('recent_purchase_days', 'int') }} as recent_purchase_days,
        {{ basketry.get_named_value('rotate_after_runs', 'int') }} as rotate_after_runs,
        {{ basketry.get_named_value('candidates', 'int') }} as candidates,
        {{ basketry.get_named_value('test_periods', 'int') }} as test_periods,
        {{ basketry.get_named_value('train_periods', 'int') }} as train_periods,
        coalesce({{ basketry.get_named_value('backtest', 'boolean') }}, true) as has_backtest,
        coalesce({{ basketry.get_named_value('memory_gb', 'double') }}, 6) as memory_gb
    from {{ ref('stg_recipe') }}
),

dates as (
    select cast(max(occurred_at) as date) as last_date
    from {{ ref('stg_events') }}
)

select
    recipe.*,
    dates.last_date is not null as is_dated,
    coalesce(recipe.requested_as_of, dates.last_date + 1) as as_of,
    coalesce(
        {{ basketry.get_day(basketry.to_timestamp_ms('coalesce(recipe.requested_as_of, dates.last_date + 1)')) }}, 0
    ) as as_of_day
from recipe
cross join dates
