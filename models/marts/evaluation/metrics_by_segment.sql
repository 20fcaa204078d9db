{{ config(tags='evidence') }}
-- One row per task, segment of users, list and strategy: the list's headline metric on test.
select
    segment,
    list,
    strategy,
    count(*) as queries,
    round(sum(numerator) / sum(denominator), 9) as value,
    task
from {{ ref('query_results') }}
where fold = 'test'
group by all
