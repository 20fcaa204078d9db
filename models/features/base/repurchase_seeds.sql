{{ config(meta={'partition_by': 'profile', 'tasks': ['next_period']}) }}
-- The seed products of a profile that has no cart: the user's strongest repurchases.
select
    candidates.query_id,
    candidates.product_key,
    candidates.source_rank - 1 as steps_ago
from {{ ref('profile_candidates') }} as candidates
inner join {{ ref('task_plans') }} as tasks on tasks.task = 'next_period'
where
    candidates.source = 'repurchase'
    and candidates.source_rank <= tasks.seed_count
    and {{ basketry.in_query_partition('candidates.query_id') }}
