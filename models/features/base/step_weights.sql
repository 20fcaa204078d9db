-- One row per size of a cart, event type and steps_ago: every weight that a pair or cart aggregate can give a seed
-- product. A null weight leaves the product out.
{% set MAX_STEPS = 100 %}
with numbers as (
    select {{ basketry.unnest_series(MAX_STEPS) }} as number
),

steps as (
    select
        sizes.number as size,
        types.event_type,
        ranks.number - 1 as steps_ago
    from numbers as sizes
    inner join numbers as ranks on sizes.number >= ranks.number
    cross join (values ('click'), ('cart'), ('order')) as types (event_type)
)

select
    size,
    event_type,
    steps_ago,
    {% for name, value in [
        ('unit', '1'),
        ('inverse_size', '1 / size'),
        ('inverse_sqrt_size', '1 / sqrt(size)'),
        ('inverse_rank', '1 / (steps_ago + 1)'),
        ('inverse_sqrt_rank', '1 / sqrt(steps_ago + 1)'),
        ('recency', basketry.decay('steps_ago', 3)),
        ('fast_recency', basketry.decay('steps_ago', 1)),
        ('typed_recency', basketry.get_event_weight('event_type') ~ ' * ' ~ basketry.decay('steps_ago', 10)),
        ('is_last', 'case when steps_ago = 0 then 1 end'),
        ('is_second_last', 'case when steps_ago = 1 then 1 end'),
        ('is_last_two', 'case when steps_ago < 2 then 1 end'),
        ('is_first', 'case when steps_ago = size - 1 then 1 end'),
        ('is_click', "case when event_type = 'click' then 1 end"),
        ('is_cart', "case when event_type = 'cart' then 1 end"),
        ('is_order', "case when event_type = 'order' then 1 end"),
        ('is_bought', "case when event_type != 'click' then 1 end"),
        ('cart_steps_ago', "case when event_type = 'cart' then steps_ago end"),
        ('order_steps_ago', "case when event_type = 'order' then steps_ago end"),
        ('last_funnel_stage', 'case when steps_ago = 0 then ' ~ basketry.get_funnel_stage('event_type') ~ ' end')
    ] %}
        {{ basketry.cast_to_float(value) }} as {{ name }}{{ ',' if not loop.last }}
    {% endfor %}
from steps
