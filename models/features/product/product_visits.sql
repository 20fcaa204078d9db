{{ config(meta={'partition_by': 'product', 'tasks': ['session'], 'group': 'browsing'}) }}
-- One row per snapshot and product: the visits that touched it, and how often such a visit returned to it or ended.
with by_period as (
    select
        period,
        product_key,
        count(*) as visits,
        count(case when first_step < last_step then 1 end) as revisits,
        count(case when last_step = 0 then 1 end) as exits
    from {{ ref('visit_products') }}
    where {{ basketry.in_key_partition('product_key') }}
    group by all
)

select
    periods.snapshot_id,
    by_period.product_key,
    cast(sum(by_period.visits) as int) as visits,
    {{ basketry.cast_to_float('(sum(by_period.revisits) + 1) / (sum(by_period.visits) + 5)') }} as revisit_rate,
    {{ basketry.cast_to_float('(sum(by_period.exits) + 1) / (sum(by_period.visits) + 3)') }} as exit_rate,
    min(periods.periods_ago) as periods_since_last_visit
from by_period
inner join {{ ref('snapshot_periods') }} as periods on by_period.period = periods.period
where periods.periods_ago < (select paired_periods from {{ ref('plan') }})
group by all
