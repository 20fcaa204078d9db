{{ config(schema='internal') }}
-- One row per task and list that was published for anyone.
select
    recipients.task,
    entries.list,
    count(*) as list_count
from {{ ref('live_lists') }} as entries
inner join {{ ref('report_recipients') }} as recipients on entries.query_id = recipients.query_id
where entries.list_rank = 1
group by all
