{{ config(meta={'partition_by': 'query'}) }}
-- One row per live or test query and pinned or boosted product that joins its candidates.
select
    queries.query_id,
    adjustments.product_key
from {{ ref('query_index') }} as queries
inner join {{ ref('product_adjustments') }} as adjustments on queries.snapshot_id = adjustments.snapshot_id
where
    adjustments.is_candidate
    and queries.fold in ('live', 'test')
    and not queries.is_control
    and {{ basketry.in_query_partition('queries.query_id') }}
