{{ config(schema='internal') }}
-- One row per task, list and example: a product and reason that enough distinct users have near the top of that list.
-- One user's list would disclose their purchases, so none is shown, and a user's own figures stay placeholders.
{% set MAX_LIST_RANK = 5 %}
{% set EXAMPLE_COUNT = 6 %}
with reasons as (
    select
        texts.reason_code,
        texts.first_parameter,
        texts.second_parameter,
        case when texts.first_name in ('product', 'category') then texts.reason else templates.template end as reason
    from {{ ref('reason_texts') }} as texts
    inner join {{ ref('reason_templates') }} as templates on texts.reason_code = templates.reason_code
),

shared_entries as (
    select
        recipients.task,
        entries.list,
        entries.product_key,
        entries.reason_code,
        reasons.reason,
        count(distinct recipients.recipient_id) as user_count
    from {{ ref('live_lists') }} as entries
    inner join {{ ref('report_recipients') }} as recipients on entries.query_id = recipients.query_id
    inner join reasons
        on
            entries.reason_code = reasons.reason_code
            and entries.first_parameter = reasons.first_parameter
            and entries.second_parameter = reasons.second_parameter
    where
        entries.list_rank <= {{ MAX_LIST_RANK }}
        and recipients.user_key <= (select plan.last_sampled_user from {{ ref('plan') }} as plan)
    group by all
    having count(distinct recipients.recipient_id) >= {{ basketry.get_min_buyer_count() }}
),

ranked as (
    select
        entries.*,
        products.name,
        products.image,
        row_number() over (
            partition by entries.task, entries.list, entries.reason_code
            order by entries.user_count desc, entries.product_key asc, entries.reason asc
        ) as rank_in_reason
    from shared_entries as entries
    inner join {{ ref('report_products') }} as products on entries.product_key = products.product_key
)

-- Every kind of reason appears before any is repeated.
select *
from ranked
qualify
    row_number() over (partition by task, list order by rank_in_reason asc, user_count desc, reason_code asc)
    <= {{ EXAMPLE_COUNT }}
