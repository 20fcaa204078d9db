{{ config(tags='evidence') }}
-- One row per fold and threshold: how many reminders a period it sends, to how many users, and how many come true.
-- The threshold with the highest F1 on validation is published.
{% set STEP_COUNT = 50 %}
with ranked as (
    select *
    from {{ ref('due_outcomes') }}
    where probability >= 1 / {{ STEP_COUNT }}
    qualify
        row_number() over (partition by query_id order by probability desc, product_key asc)
        <= (select list_size from {{ ref('settings') }})
),

thresholds as (
    select step / {{ STEP_COUNT }} as threshold
    from (select {{ basketry.unnest_series(STEP_COUNT - 1) }} as step) as steps
),

by_query as (
    select
        ranked.fold,
        ranked.query_id,
        ranked.weight,
        thresholds.threshold,
        count(*) as reminders,
        count(case when ranked.is_hit then 1 end) as hits
    from ranked
    inner join thresholds on ranked.probability >= thresholds.threshold
    group by all
),

totals as (
    select
        fold,
        count(distinct snapshot_id) as period_count,
        sum(case when is_hit then weight else 0 end) as repurchases
    from {{ ref('due_outcomes') }}
    group by all
)

select
    by_query.fold,
    by_query.threshold,
    round(sum(by_query.reminders * by_query.weight) / max(totals.period_count), 6) as reminders_per_period,
    round(sum(by_query.weight) / max(totals.period_count), 6) as users_per_period,
    round(sum(by_query.hits * by_query.weight) / sum(by_query.reminders * by_query.weight), 9) as precision,
    round({{ basketry.divide('sum(by_query.hits * by_query.weight)', 'max(totals.repurchases)') }}, 9) as recall,
    round(
        2 * sum(by_query.hits * by_query.weight)
        / (sum(by_query.reminders * by_query.weight) + max(totals.repurchases)),
        9
    ) as f1
from by_query
inner join totals on by_query.fold = totals.fold
group by by_query.fold, by_query.threshold
