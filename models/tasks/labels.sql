-- One row per backtest query, outcome and product that followed its cutoff. Every metric's denominator comes from here.
with task_labels as (
    {% for task in var('tasks') %}
        select
            query_id,
            outcome,
            product_key
        from {{ ref(task ~ '_labels') }}
        {{ 'union all' if not loop.last }}
    {% endfor %}
),

first_purchases as (
    select
        user_key,
        product_key,
        period
    from {{ ref('purchases') }}
    where purchase_number = 1
)

select distinct
    task_labels.query_id,
    task_labels.outcome,
    task_labels.product_key,
    coalesce(first_purchases.period >= queries.snapshot_id, false) as is_repeat
from task_labels
inner join {{ ref('query_index') }} as queries on task_labels.query_id = queries.query_id
left join first_purchases
    on queries.user_key = first_purchases.user_key and task_labels.product_key = first_purchases.product_key
