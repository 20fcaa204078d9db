{{ config(meta={'partition_by': 'live_query'}) }}
-- One row per live query, list and rank, with the first reason that applies: the visit, the user's history, a seed
-- product, and then the product itself.
{% set pair_reasons = var('pair_reasons') %}
with entries as (
    select plain.*
    from {{ ref('list_entries') }} as plain
    inner join {{ ref('query_index') }} as queries on plain.query_id = queries.query_id
    inner join {{ ref('lists') }} as lists on queries.task = lists.task and plain.list = lists.list
    cross join {{ ref('settings') }} as settings
    where not settings.has_campaign_rules or queries.is_control or lists.is_set
    union all
    select * from {{ ref('campaign_lists') }} where {{ basketry.in_query_partition('query_id') }}
),

listed as (
    select distinct
        query_id,
        product_key
    from entries
),

pair_reasons as (
    {% for code, declared in pair_reasons.items() %}
        {% set model_name, column = declared.column.split('.') %}
        select
            query_id,
            product_key,
            {{ loop.index }} * 1000 + cast({{ column }} as int) as priority_and_step
        from {{ ref(model_name) }}
        inner join listed using (query_id, product_key)
        where {{ column }} is not null and {{ basketry.in_query_partition('query_id') }}
        {{ 'union all' if not loop.last }}
    {% endfor %}
),

first_pair_reasons as (
    select
        firsts.query_id,
        firsts.product_key,
        {{ basketry.floor_to_int('firsts.priority_and_step / 1000') }} as priority,
        seeds.product_key as seed_key
    from (
        select query_id, product_key, min(priority_and_step) as priority_and_step from pair_reasons group by all
    ) as firsts
    inner join {{ ref('seed_products') }} as seeds
        on firsts.query_id = seeds.query_id and firsts.priority_and_step % 1000 = seeds.steps_ago
    where {{ basketry.in_query_partition('seeds.query_id') }}
),

reasoned as (
    select
        entries.*,
        case
            when entries.product_key is null then 'no_reorder'
            {% for code, declared in pair_reasons.items() %}
                when pairs.priority = {{ loop.index }}
                    {{ 'and history.reason_code is null' if not declared.precedes_history }} then '{{ code }}'
            {% endfor %}
            else coalesce(history.reason_code, products.reason_code)
        end as reason_code,
        history.reason_code as history_code,
        history.first_parameter as history_parameter,
        history.second_parameter,
        products.reason_code as product_code,
        products.first_parameter as product_parameter,
        pairs.seed_key,
        case
            when history.reason_code not in ('carted_before', 'viewed_before') then coalesce(usual.usual_quantity, 1)
        end as usual_quantity
    from entries
    inner join {{ ref('queries') }} as queries on entries.query_id = queries.query_id
    left join {{ ref('user_product_reasons') }} as history
        on queries.profile_id = history.query_id and entries.product_key = history.product_key
    left join {{ ref('usual_quantities') }} as usual
        on
            queries.profile_id = usual.query_id
            and entries.product_key = usual.product_key
            and {{ basketry.in_profile_partition('usual.query_id') }}
    left join first_pair_reasons as pairs
        on entries.query_id = pairs.query_id and entries.product_key = pairs.product_key
    left join {{ ref('product_reasons') }} as products on entries.product_key = products.product_key
    where queries.fold = 'live'
)

select
    query_id,
    list,
    list_rank,
    product_key,
    score,
    probability,
    reason_code,
    case
        when reason_code = history_code then history_parameter
        when reason_code = product_code then product_parameter
        else coalesce(seed_key, 0)
    end as first_parameter,
    case when reason_code = history_code then second_parameter else 0 end as second_parameter,
    {{ basketry.cast_to_float('usual_quantity') }} as usual_quantity
from reasoned
order by query_id, list, list_rank
