-- One row per head and candidate that it learns from or stops early on: every positive, and a hashed sample of the
-- negatives. Only queries in which the outcome happened take part. The test fold's rows serve the refit alone.
{% set NEGATIVES_PER_POSITIVE = 6 %}
{% set MAX_ROWS = 400000 %}
with outcomes as (
    select distinct
        queries.query_id,
        queries.profile_id,
        queries.fold,
        heads.task,
        heads.head,
        heads.outcome,
        heads.scope
    from {{ ref('labels') }} as labels
    inner join {{ ref('query_index') }} as queries on labels.query_id = queries.query_id
    inner join {{ ref('heads') }} as heads on queries.task = heads.task and labels.outcome = heads.outcome
    where {{ basketry.is_in_scope('heads.scope', 'labels.is_repeat') }}
),

positives as (
    select
        outcomes.task,
        outcomes.head,
        labels.query_id,
        labels.product_key
    from {{ ref('labels') }} as labels
    inner join outcomes on labels.query_id = outcomes.query_id and labels.outcome = outcomes.outcome
    inner join {{ ref('candidates') }} as candidates
        on labels.query_id = candidates.query_id and labels.product_key = candidates.product_key
    where {{ basketry.is_in_scope('outcomes.scope', 'labels.is_repeat') }}
),

-- A query whose labels are all missing from its candidates has nothing to rank.
rankable as (
    select
        outcomes.*,
        counts.positive_count,
        {{ basketry.mix_hash('hashes.query_hash', 1) }} as query_hash
    from outcomes
    inner join (select head, query_id, count(*) as positive_count from positives group by all) as counts
        on outcomes.query_id = counts.query_id and outcomes.head = counts.head
    inner join {{ ref('query_cuts') }} as hashes on outcomes.query_id = hashes.query_id
),

sizes as (
    select
        query_id,
        count(*) as candidate_count,
        count(*) - count(repurchase_rank) as new_count
    from {{ ref('candidates') }}
    group by all
),

rates as (
    select
        rankable.task,
        rankable.head,
        {{ basketry.clamp(
            NEGATIVES_PER_POSITIVE ~ ' * sum(rankable.positive_count)', 'max(tasks.min_training_rows)', MAX_ROWS
        ) }}
        / greatest(sum(case when rankable.scope = 'new' then sizes.new_count else sizes.candidate_count end), 1) as rate
    from rankable
    inner join sizes on rankable.query_id = sizes.query_id
    inner join {{ ref('active_tasks') }} as tasks on rankable.task = tasks.task
    where rankable.fold != 'test'
    group by all
),

negatives as (
    select
        rankable.head,
        rankable.scope,
        rankable.profile_id,
        candidates.query_id,
        candidates.product_key
    from {{ ref('candidates') }} as candidates
    inner join rankable on candidates.query_id = rankable.query_id
    inner join rates on rankable.task = rates.task and rankable.head = rates.head
    inner join {{ ref('catalogue') }} as catalogue on candidates.product_key = catalogue.product_key
    where {{ basketry.mix_hash('catalogue.product_hash', 'rankable.query_hash') }} % 10007 < rates.rate * 10007
)

select head, query_id, product_key, true as is_positive
from positives
union all
select negatives.head, negatives.query_id, negatives.product_key, false as is_positive
from negatives
left join positives
    on
        negatives.head = positives.head
        and negatives.query_id = positives.query_id
        and negatives.product_key = positives.product_key
left join {{ ref('user_product_counts') }} as counts
    on negatives.profile_id = counts.query_id and negatives.product_key = counts.product_key
where positives.query_id is null and {{ basketry.is_in_scope('negatives.scope', '(counts.query_id is not null)') }}
