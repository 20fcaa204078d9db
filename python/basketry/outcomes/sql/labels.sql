-- One row per user and product bought in the period. For next_basket, only the period's first order counts.
with in_period as (
    select *
    from purchases semi join run_recipients using (user_key)
    where day between getvariable('first_day') and getvariable('last_day')
    qualify getvariable('task') = 'next_period' or order_index = min(order_index) over (partition by user_key)
)

select
    in_period.user_key as query_id,
    'order' as outcome,
    catalogue.product_id as product_key,
    min(in_period.purchase_number) > 1 as is_repeat
from in_period
inner join catalogue using (product_key)
group by all
