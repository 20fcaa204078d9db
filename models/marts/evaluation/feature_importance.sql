{{ config(tags='evidence') }}
-- One row per task, head and feature: its share of the gain, averaged over the head's rankers.
select
    head,
    feature,
    feature_group,
    avg(importance) as importance,
    task
from {{ source('results', 'importances') }}
group by all
