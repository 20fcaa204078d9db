{{ config(meta={'tasks': ['cart', 'session']}) }}
-- One row per order or visit of two products or more, and product in it: what similar baskets are found among. Visits
-- have negative keys. A large shop's are from a sample of its users.
{% set VISIT_HALF_LIFE_PERIODS = 8 %}
with baskets as (
    select
        'order' as basket_kind,
        basket_key,
        user_key,
        product_key,
        period,
        weight
    from {{ ref('basket_lines') }}
    where order_size > 1
    union all
    select
        'visit' as basket_kind,
        -visit_key as basket_key,
        user_key,
        product_key,
        period,
        {{ basketry.decay('period', VISIT_HALF_LIFE_PERIODS) }} / sqrt(count(*) over by_visit) as weight
    from {{ ref('visit_products') }}
    where user_key <= (select last_sampled_user from {{ ref('plan') }})
    window by_visit as (partition by visit_key)
    qualify count(*) over by_visit > 1
)

select
    basket_kind,
    basket_key,
    product_key,
    period,
    {{ basketry.cast_to_float('weight') }} as weight
from baskets
where
    user_key <= (select last_sampled_user from {{ ref('plan') }})
    and basket_kind in (
        select tasks.basket_kind
        from {{ ref('task_plans') }} as tasks
        inner join {{ ref('model_tasks') }} as models on tasks.task = models.task
        where models.model = 'similar_basket_scores'
    )
