{# The expressions that differ between DuckDB and Spark. #}

{# The same integer below 2^28 on every engine. #}
{% macro hash_text(text) -%}
    {{ return(adapter.dispatch('hash_text', 'basketry')(text)) }}
{%- endmacro %}

{% macro default__hash_text(text) -%}
    cast('0x' || substr(md5({{ text }}), 1, 7) as int)
{%- endmacro %}

{% macro spark__hash_text(text) -%}
    cast(conv(substr(md5({{ text }}), 1, 7), 16, 10) as int)
{%- endmacro %}

{% macro to_timestamp_ms(timestamp) -%}
    {{ return(adapter.dispatch('to_timestamp_ms', 'basketry')(timestamp)) }}
{%- endmacro %}

{% macro default__to_timestamp_ms(timestamp) -%}
    epoch_ms(cast({{ timestamp }} as timestamp))
{%- endmacro %}

{% macro spark__to_timestamp_ms(timestamp) -%}
    timestampdiff(millisecond, timestamp_ntz '1970-01-01', cast({{ timestamp }} as timestamp_ntz))
{%- endmacro %}

{# In a select list: one row for each integer from 1 to `last`, which must be at least 1. #}
{% macro unnest_series(last) -%}
    {{ return(adapter.dispatch('unnest_series', 'basketry')(last)) }}
{%- endmacro %}

{% macro default__unnest_series(last) -%}
    cast(unnest(generate_series(1, {{ last }})) as int)
{%- endmacro %}

{% macro spark__unnest_series(last) -%}
    explode(sequence(1, cast({{ last }} as int)))
{%- endmacro %}

{% macro dot_product(first, second) -%}
    {{ return(adapter.dispatch('dot_product', 'basketry')(first, second)) }}
{%- endmacro %}

{% macro default__dot_product(first, second) -%}
    list_inner_product({{ first }}, {{ second }})
{%- endmacro %}

{% macro spark__dot_product(first, second) -%}
    aggregate(zip_with({{ first }}, {{ second }}, (a, b) -> a * b), 0d, (total, term) -> total + term)
{%- endmacro %}

{# An aggregate: the weighted mean of 32-dimensional vectors, or null if there is none. #}
{% macro average_vectors(vector, weight) -%}
    {%- set total_weight = 'sum(case when ' ~ vector ~ ' is not null then ' ~ weight ~ ' end)' -%}
    case when {{ total_weight }} > 0 then {{ 'array' if target.type == 'spark' else 'list_value' }}(
        {%- for index in range(1, 33) %}
            {%- set element = 'element_at(%s, %d)' if target.type == 'spark' else '%s[%d]' %}
            cast(sum(cast({{ weight }} as double) * {{ element % (vector, index) }}) / {{ total_weight }} as float)
            {{- ',' if not loop.last }}
        {%- endfor %}
    ) end
{%- endmacro %}
