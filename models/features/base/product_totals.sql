{{ config(meta={'partition_by': 'product'}) }}
-- One row per snapshot and product with any event: product_periods, summed over the periods that the snapshot holds.
{% set HALF_LIVES = {'fast': 1.5, 'slow': 8} %}
{% set PRICE_PERIODS = 13 %}
with periods as (
    select
        *,
        {% for name, half_life in HALF_LIVES.items() %}
            {{ basketry.decay('periods_ago', half_life) }} as {{ name }}_weight{{ ',' if not loop.last }}
        {% endfor %}
    from {{ ref('snapshot_periods') }}
)

select
    periods.snapshot_id,
    counts.product_key,
    {% for count in [
        'orders', 'clicks', 'carts', 'returns', 'known_orders', 'new_buyers', 'second_purchases',
        'consecutive_purchases', 'returns_after_skip'
    ] %}
        cast(sum(counts.{{ count }}) as int) as {{ count }},
    {% endfor %}
    {% for count, length in [
        ('orders', 1), ('orders', 4), ('orders', 13), ('clicks', 1), ('carts', 1), ('returns', 1), ('late_events', 1)
    ] %}
        cast(sum(case when periods.periods_ago < {{ length }} then counts.{{ count }} else 0 end) as int)
            as {{ count }}_{{ length }},
    {% endfor %}
    {% for name in HALF_LIVES %}
        {% for count in ['orders', 'clicks', 'carts', 'new_buyers'] %}
            {{ basketry.cast_to_float('sum(counts.' ~ count ~ ' * periods.' ~ name ~ '_weight)') }}
                as {{ count }}_{{ name }},
        {% endfor %}
    {% endfor %}
    {% for name, value in [
        ('buyer_periods', 'sum(counts.new_buyers * (periods.periods_ago + 0.5e0))'),
        ('order_size_sum', 'sum(counts.order_size_sum)'),
        ('units', 'sum(counts.units)'),
        ('mean_gap_sum', 'sum(counts.mean_gap_change)'),
        ('usual_price', 'avg(case when periods.periods_ago < ' ~ PRICE_PERIODS ~ ' then counts.mean_price end)'),
        ('latest_price', 'max(case when periods.periods_ago = 0 then counts.mean_price end)')
    ] %}
        {{ basketry.cast_to_float(value) }} as {{ name }},
    {% endfor %}
    min(periods.cutoff_day - counts.last_sale_day) as days_since_last_sale,
    max(periods.cutoff_day - counts.first_day) as days_on_sale
from {{ ref('product_periods') }} as counts
inner join periods on counts.period = periods.period
where {{ basketry.in_key_partition('counts.product_key') }}
group by all
