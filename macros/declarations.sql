{# Macros that turn declarations in YAML into SQL expressions. #}

{# The `meta` of each task's queries model, by task. The graph is empty while dbt parses. #}
{% macro get_task_declarations() -%}
    {%- set declarations = {} -%}
    {%- for task in (var('tasks') if execute else []) -%}
        {%- do declarations.update({task: graph.nodes['model.basketry.' ~ task ~ '_queries'].config.meta.task}) -%}
    {%- endfor -%}
    {{ return(declarations) }}
{%- endmacro %}

{# The rows of a `values` clause, from lists of strings, numbers, booleans and nones. #}
{% macro format_values(rows) -%}
    values
    {%- for row in rows %}
        ({% for value in row -%}
            {{ 'null' if value is none else ("'" ~ value ~ "'" if value is string else value | string | lower) }}
            {{- ', ' if not loop.last }}
        {%- endfor %}){{ ',' if not loop.last }}
    {%- endfor %}
{%- endmacro %}

{# The select list of the aggregates that this model's columns declare. Each is `aggregate` (sum, avg, min or max) of
   `weight`, a column of the alias `seeds`, times `score`, a column of the alias `pairs` or of `source`. Either factor
   may be left out, and a row in which one is null doesn't count. #}
{% macro select_declared_aggregates() -%}
    {%- set columns = [] -%}
    {%- for name, declaration in basketry.get_declared_aggregates().items() -%}
        {%- set factors = [] -%}
        {%- if 'weight' in declaration -%}
            {%- do factors.append('cast(seeds.' ~ declaration.weight ~ ' as double)') -%}
        {%- endif -%}
        {%- if 'score' in declaration -%}
            {%- do factors.append(declaration.get('source', 'pairs') ~ '.' ~ declaration.score) -%}
        {%- endif -%}
        {%- set value = declaration.aggregate ~ '(' ~ factors | join(' * ') ~ ')' -%}
        {%- do columns.append(basketry.cast_to_float(value) ~ ' as ' ~ name) -%}
    {%- endfor -%}
    {{ columns | join(',\n    ') }}
{%- endmacro %}

{% macro get_declared_aggregates() -%}
    {%- set declarations = {} -%}
    {%- for column in (model.columns.values() if execute else []) if 'aggregate' in column.config.meta -%}
        {%- do declarations.update({column.name: column.config.meta}) -%}
    {%- endfor -%}
    {{ return(declarations) }}
{%- endmacro %}

{# For a model of the kind `baskets`: the weight in the alias `seeds` that its `seed_weights` declare. #}
{% macro select_seed_weight() -%}
    cast(case seeds.basket_kind
        {%- for kind, weight in model.config.meta.get('seed_weights', {}).items() %}
            when '{{ kind }}' then seeds.{{ weight }}
        {%- endfor %}
    end as double)
{%- endmacro %}

{# The select list of a task's queries model, in order. A column that is not given has its default. #}
{% macro select_request_columns(given) -%}
    {%- for column, type, default in [
        ('snapshot_id', 'int', 0), ('user_key', 'int', 0), ('order_index', 'int', 0), ('cut_number', 'int', 0),
        ('weight', 'double', 1), ('is_anonymous', 'boolean', 'false'), ('is_scored', 'boolean', 'true'),
        ('is_shareable', 'boolean', 'false'), ('elapsed_days', 'int', 'null'), ('weekday', 'int', 'null'),
        ('hour', 'int', 'null'), ('user_id', 'string', 'null'), ('order_id', 'string', 'null'),
        ('session_id', 'string', 'null')
    ] -%}
        cast({{ 'coalesce(' ~ given[column] ~ ', ' ~ default ~ ')' if column in given else default }} as {{ type }})
        as {{ column }}{{ ', ' if not loop.last }}
    {%- endfor -%}
{%- endmacro %}

{# The columns that a purchase has and other events lack. #}
{% macro select_purchase_columns(table=none, as_null=false) -%}
    {%- for column in [
        'position', 'price', 'order_size', 'gap_days', 'weekday', 'hour', 'channel', 'purchase_number',
        'orders_since_previous', 'days_since_previous', 'days_since_first'
    ] -%}
        {{ 'null as ' if as_null }}{{ table ~ '.' if table }}{{ column }}{{ ', ' if not loop.last }}
    {%- endfor -%}
{%- endmacro %}

{# The ids and names of a pair of products, from the catalogue joined as `products` and `others`. #}
{% macro select_pair_names(prefix) -%}
    products.product_id, products.name,
    others.product_id as {{ prefix }}_product_id, others.name as {{ prefix }}_name
{%- endmacro %}

{# A condition: whether some active task uses this model. #}
{% macro is_used(model_name) -%}
    exists (select 1 from {{ ref('model_tasks') }} where model = '{{ model_name }}')
{%- endmacro %}

{# A scalar subquery: how many neighbours a table of pairs keeps for each product. #}
{% macro get_neighbour_count() -%}
    (select max(neighbour_count) from {{ ref('task_plans') }})
{%- endmacro %}
