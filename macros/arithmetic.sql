{# Null where the denominator is zero: DuckDB would return infinity, and Spark an error. #}
{% macro divide(numerator, denominator) -%}
    (cast({{ numerator }} as double) / nullif({{ denominator }}, 0))
{%- endmacro %}

{% macro decay(age, half_life) -%}
    exp(cast({{ age }} as double) * {{ '%e' | format(-0.6931471805599453 / half_life) }})
{%- endmacro %}

{# The last bits of a float sum depend on the order of its rows. Single precision drops them. #}
{% macro cast_to_float(value) -%}
    cast({{ value }} as float)
{%- endmacro %}

{% macro floor_to_int(value) -%}
    cast(floor({{ value }}) as int)
{%- endmacro %}

{% macro clamp(value, minimum, maximum) -%}
    least(greatest({{ value }}, {{ minimum }}), {{ maximum }})
{%- endmacro %}

{# A hash below 2^31 from two integers that are below 2^31. #}
{% macro mix_hash(first, second) -%}
    {%- set mixed = '((cast(' ~ first ~ ' as bigint) * 48271 + cast('
        ~ second ~ ' as bigint) * 69621) % 2147483647)' -%}
    (({{ mixed }} * {{ mixed }} + {{ first }}) % 2147483647)
{%- endmacro %}

{# A timestamp_ms counts milliseconds, and a day counts days, since 1970 on the shop's own clock. #}
{% macro get_day(timestamp_ms) -%}
    {{ basketry.floor_to_int(timestamp_ms ~ ' / 86400000') }}
{%- endmacro %}

{# Sunday is 0. #}
{% macro get_weekday(timestamp_ms) -%}
    (({{ basketry.get_day(timestamp_ms) }} + 4) % 7)
{%- endmacro %}

{% macro get_hour(timestamp_ms) -%}
    ({{ basketry.floor_to_int(timestamp_ms ~ ' / 3600000') }} % 24)
{%- endmacro %}

{% macro get_event_weight(event_type) -%}
    case {{ event_type }} when 'cart' then 6 when 'order' then 3 else 1 end
{%- endmacro %}

{# Events with equal timestamps and positions are ordered click, cart, order. #}
{% macro get_funnel_stage(event_type) -%}
    case {{ event_type }} when 'click' then 1 when 'cart' then 2 else 3 end
{%- endmacro %}

{% macro is_in_scope(scope, is_repeat) -%}
    ({{ scope }} = 'all' or ({{ scope }} = 'repeat') = {{ is_repeat }})
{%- endmacro %}

{# Published statements about other people's behaviour rest on at least this many distinct users. #}
{% macro get_min_buyer_count() -%}
    3
{%- endmacro %}

{# One value of a name/value table, inside an aggregate over its rows. #}
{% macro get_named_value(name, type) -%}
    cast(max(value) filter (where name = '{{ name }}') as {{ type }})
{%- endmacro %}

{# One descending sort key for a positive float score, with ties going to the lower key. With a single key and a constant
   limit, DuckDB keeps a small heap for each partition instead of sorting all rows. #}
{% macro order_by_score(score, key) -%}
    order by cast({{ basketry.cast_to_float(score) }} as double) * (1 - {{ key }} * 1e-15) desc
{%- endmacro %}

{# The most neighbours that any task keeps for a product. #}
{% macro get_max_neighbours() -%}
    {{ return(50) }}
{%- endmacro %}
