{{ config(schema=none) }}
-- The promotions that each snapshot's queries may see: those of the horizon_days from its cutoff (periods_ago -1) and
-- of the periods before. Days after the horizon don't count, so no value tells when a promotion will end.
{% set PAST_PERIODS = 8 %}
with offsets as (
    select number - 2 as periods_ago
    from (select {{ basketry.unnest_series(PAST_PERIODS + 1) }} as number) as numbers
),

snapshot_windows as (
    select
        snapshots.snapshot_id,
        offsets.periods_ago,
        snapshots.cutoff_day - (offsets.periods_ago + 1) * plan.period_days as first_day,
        case when offsets.periods_ago < 0 then settings.horizon_days else plan.period_days end as day_count
    from {{ ref('snapshots') }} as snapshots
    cross join offsets
    cross join {{ ref('plan') }} as plan
    cross join {{ ref('settings') }} as settings
),

promotions as (
    select
        catalogue.product_key,
        coalesce(promotions.kind, '') as kind,
        coalesce(promotions.reach, 1) as reach,
        promotions.discount,
        {{ basketry.get_day(basketry.to_timestamp_ms('promotions.starts_on')) }} as start_day,
        {{ basketry.get_day(basketry.to_timestamp_ms('promotions.ends_on')) }} + 1 as stop_day
    from {{ ref('stg_promotions') }} as promotions
    inner join {{ ref('catalogue') }} as catalogue on promotions.product_id = catalogue.product_id
),

-- Snapshots share most of their windows, so each window is joined once.
window_promotions as (
    select
        windows.first_day,
        windows.day_count,
        promotions.product_key,
        promotions.kind,
        sum(promotions.reach * (
            least(promotions.stop_day, windows.first_day + windows.day_count)
            - greatest(promotions.start_day, windows.first_day)
        )) as reached_days,
        max(promotions.discount) as discount
    from (select distinct first_day, day_count from snapshot_windows) as windows
    inner join promotions
        on windows.first_day < promotions.stop_day and windows.first_day + windows.day_count > promotions.start_day
    group by all
)

select
    windows.snapshot_id,
    windows.periods_ago,
    promoted.product_key,
    promoted.kind,
    {{ basketry.cast_to_float('least(promoted.reached_days / promoted.day_count, 1)') }} as exposure,
    {{ basketry.cast_to_float('promoted.discount') }} as discount
from snapshot_windows as windows
inner join window_promotions as promoted
    on windows.first_day = promoted.first_day and windows.day_count = promoted.day_count
