{{ config(materialized='view') }}
-- One row per profile of today and product in its history: the reason that the history gives. A rhythm is cited only
-- while the user keeps it and the next purchase is near.
{% set MAX_MISSED_GAPS = 2 %}
{% set RECENT_DAYS = 60 %}
with bought as (
    select
        counts.*,
        queries.order_count,
        settings.as_of_day - counts.days_since_last as last_day,
        {{ basketry.floor_to_int('counts.mean_gap_days + 0.5') }} as gap_days,
        case
            when not settings.is_dated and counts.times_ordered > 1 then 'in_orders'
            when not settings.is_dated and counts.orders_since_last = 0 then 'in_last_order'
            when not settings.is_dated then 'bought_before'
            when
                counts.days_bought > 2
                and counts.days_since_last <= {{ MAX_MISSED_GAPS }} * gap_days
                and counts.days_since_last + settings.horizon_days >= gap_days / 2
                then case when gap_days > 1 then 'regular_purchase' else 'daily_purchase' end
            when counts.times_ordered > 1 then 'bought_often'
            when counts.days_since_last <= {{ RECENT_DAYS }} then 'bought_recently'
            else 'bought_before'
        end as reason_code
    from {{ ref('user_product_counts') }} as counts
    inner join {{ ref('query_index') }} as queries on counts.query_id = queries.query_id
    cross join {{ ref('settings') }} as settings
    where queries.snapshot_id = 0 and {{ basketry.in_profile_partition('counts.query_id') }}
)

select
    query_id,
    product_key,
    reason_code,
    case
        when reason_code in ('in_orders', 'bought_often') then times_ordered
        when reason_code = 'regular_purchase' then gap_days
        when reason_code = 'bought_recently' then last_day
        else 0
    end as first_parameter,
    case reason_code when 'in_orders' then order_count when 'regular_purchase' then last_day else 0 end
        as second_parameter
from bought
union all
select
    signals.query_id,
    signals.product_key,
    case when signals.carts > 0 then 'carted_before' else 'viewed_before' end as reason_code,
    0 as first_parameter,
    0 as second_parameter
from {{ ref('user_product_signals') }} as signals
inner join {{ ref('query_index') }} as queries on signals.query_id = queries.query_id
left join {{ ref('user_product_counts') }} as counts
    on signals.query_id = counts.query_id and signals.product_key = counts.product_key
where queries.snapshot_id = 0 and counts.query_id is null and {{ basketry.in_profile_partition('signals.query_id') }}
