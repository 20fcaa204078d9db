{# In a select list: one row for each match of `pattern`, which must be valid for both RE2 and Java. #}
{% macro unnest_matches(text, pattern) -%}
    {{ return(adapter.dispatch('unnest_matches', 'basketry')(text, pattern)) }}
{%- endmacro %}

{% macro default__unnest_matches(text, pattern) -%}
    unnest(regexp_extract_all({{ text }}, '{{ pattern }}', 0))
{%- endmacro %}

{% macro spark__unnest_matches(text, pattern) -%}
    explode(regexp_extract_all({{ text }}, r'{{ pattern }}', 0))
{%- endmacro %}

{# A JSON string literal. #}
{% macro quote_json(text) -%}
    {{ return(adapter.dispatch('quote_json', 'basketry')(text)) }}
{%- endmacro %}

{% macro default__quote_json(text) -%}
    cast(to_json({{ text }}) as string)
{%- endmacro %}

{% macro spark__quote_json(text) -%}
    substr(to_json(array({{ text }})), 2, length(to_json(array({{ text }}))) - 2)
{%- endmacro %}
