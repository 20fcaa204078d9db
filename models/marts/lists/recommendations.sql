{{ config(materialized='view', schema=none) }}
-- One row per task, user (or open cart, or session), list and rank.
select
    queries.user_id,
    entries.list,
    entries.list_rank as rank,
    catalogue.product_id,
    catalogue.name,
    entries.score,
    entries.probability,
    reasons.reason,
    queries.order_id,
    queries.session_id,
    queries.task,
    entries.reason_code,
    reasons.reason_parameters,
    entries.usual_quantity
from {{ ref('live_lists') }} as entries
inner join {{ ref('query_cuts') }} as queries on entries.query_id = queries.query_id
inner join {{ ref('reason_texts') }} as reasons
    on
        entries.reason_code = reasons.reason_code
        and entries.first_parameter = reasons.first_parameter
        and entries.second_parameter = reasons.second_parameter
left join {{ ref('catalogue') }} as catalogue on entries.product_key = catalogue.product_key
where {{ basketry.in_query_partition('entries.query_id') }}
