{{ config(tags='evidence') }}
-- One row per task, list and feature group, after `evaluate --ablation`: what a ranker loses on test without the group.
select
    list,
    feature_group,
    with_group,
    without_group,
    with_group - without_group as loss,
    loss_low,
    loss_high,
    task
from {{ source('results', 'ablation_results') }}
