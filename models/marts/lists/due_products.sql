{{ config(materialized='view') }}
-- One row per query and product that a reminder may name: bought on two days or more, not just now, and not lapsed.
-- Without a ranker, the user's own smoothed rate stands in for the probability, and is not calibrated.
{% set JUST_BOUGHT_DAYS = 2 %}
{% set LAPSED_GAPS = 3 %}
{% set PRIOR_DAYS = 28 %}
with asked as (
    select
        queries.*,
        scored.task is not null as is_calibrated
    from {{ ref('query_index') }} as queries
    inner join {{ ref('lists') }} as lists on queries.task = lists.task and lists.list = 'due'
    left join {{ source('results', 'scored_strategies') }} as scored on lists.task = scored.task and scored.list = 'due'
    where queries.fold != 'train' and not queries.is_control and {{ basketry.in_query_partition('queries.query_id') }}
)

select
    asked.query_id,
    asked.fold,
    asked.snapshot_id,
    counts.product_key,
    counts.decayed_frequency,
    asked.is_calibrated,
    {{ basketry.cast_to_float(
        'case when asked.is_calibrated then coalesce(probabilities.probability, 0) else 1 - exp('
        ~ '-settings.horizon_days * counts.days_bought / (counts.days_since_first + ' ~ PRIOR_DAYS ~ ')) end'
    ) }} as probability
from asked
inner join {{ ref('user_product_counts') }} as counts on asked.profile_id = counts.query_id
inner join {{ ref('product_ranks') }} as eligible
    on asked.snapshot_id = eligible.snapshot_id and counts.product_key = eligible.product_key
left join {{ ref('user_exclusions') }} as excluded
    on counts.query_id = excluded.query_id and counts.product_key = excluded.product_key
left join {{ ref('recent_purchases') }} as recent
    on counts.query_id = recent.query_id and counts.product_key = recent.product_key
left join {{ source('results', 'probabilities') }} as probabilities
    on
        asked.query_id = probabilities.query_id
        and counts.product_key = probabilities.product_key
        and {{ basketry.in_query_partition('probabilities.query_id') }}
cross join {{ ref('settings') }} as settings
where
    counts.days_bought > 1
    and counts.days_since_last > {{ JUST_BOUGHT_DAYS }}
    and counts.days_since_last + settings.horizon_days >= counts.mean_gap_days / 2
    and counts.days_since_last <= {{ LAPSED_GAPS }} * counts.mean_gap_days + settings.horizon_days
    and excluded.query_id is null
    and (recent.query_id is null or asked.fold != 'live')
    and {{ basketry.in_profile_partition('counts.query_id') }}
