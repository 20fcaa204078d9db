{{ config(materialized='view') }}
-- One row per ranker to train: the outcome that it predicts, and for which products.
select
    task,
    head,
    outcome,
    scope
from {{ ref('lists') }}
where list = head
