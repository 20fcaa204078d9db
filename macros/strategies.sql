{# Macros over the var `strategies`. #}

{# A strategy's score. A tier's value, which is at least 0, is squeezed between two integers, so that an earlier tier
   always ranks first. Each model of a tier must be joined under its own name. #}
{% macro score_tiers(tiers) -%}
    coalesce(
        {%- for tier in tiers %}
            {%- set terms = [] -%}
            {%- for column, weight in tier.items() -%}
                {%- do terms.append(weight ~ ' * cast(coalesce(' ~ column ~ ', 0) as double)') -%}
            {%- endfor %}
            case when coalesce({{ tier | join(', ') }}, null) is not null
                then {{ loop.revindex }} - 1 / (1 + {{ terms | join(' + ') }}) end,
        {%- endfor %}
        0
    )
{%- endmacro %}

{% macro list_strategies_using(model_name) -%}
    {%- set names = [] -%}
    {%- for name, declared in var('strategies').items() -%}
        {%- for tier in declared.tiers -%}
            {%- for column in tier if column.startswith(model_name ~ '.') and name not in names -%}
                {%- do names.append(name) -%}
            {%- endfor -%}
        {%- endfor -%}
    {%- endfor -%}
    {{ return(names) }}
{%- endmacro %}
