{# An input table: the source of that name, unless a parent project sets the var basketry_<name> to a model's name.
   That model needs only the columns that it has values for, in any type that casts to the source's. #}
{% macro get_input(name) -%}
    {%- set custom_model = var('basketry_' ~ name, none) -%}
    {%- if not custom_model -%}
        {{ return(source('inputs', name)) }}
    {%- endif -%}
    {%- set relation = ref(custom_model) -%}
    {%- if not execute -%}
        {{ return(relation) }}
    {%- endif -%}
    {%- set given = adapter.get_columns_in_relation(relation) | map(attribute='name') | map('lower') | list -%}
    {%- if given and name == 'events' and (
        'user_id' not in given or 'product_id' not in given or 'occurred_at' not in given and 'order_number' not in given
    ) -%}
        {{ exceptions.raise_compiler_error(
            custom_model ~ ' needs the columns user_id, product_id, and occurred_at or order_number. It has '
            ~ given | join(', ') ~ '.'
        ) }}
    {%- endif -%}
    {%- set defaults = {
        'event_type': "case when quantity < 0 then 'return' else 'order' end" if 'quantity' in given else "'order'",
        'quantity': 1
    } -%}
    (
        select
            {% for column in graph.sources['source.basketry.inputs.' ~ name].columns.values() -%}
                cast({{ column.name if column.name in given else defaults.get(column.name, 'null') }} as {{ column.data_type }})
                as {{ column.name }}{{ ',' if not loop.last }}
            {% endfor %}
        from {{ relation }}
    )
{%- endmacro %}

{# Every table that Python writes exists from the first run, empty. A warehouse without events gets the seed shop.
   Each statement is sent by itself, since Spark takes one at a time. #}
{% macro create_missing_sources() %}
    {% if execute %}
        {% for schema in graph.sources.values() | selectattr('package_name', 'equalto', 'basketry')
            | map(attribute='schema') | unique %}
            {% do adapter.create_schema(api.Relation.create(database=target.get('database'), schema=schema)) %}
        {% endfor %}
        {% set is_root_project = graph.nodes.values() | rejectattr('package_name', 'equalto', 'basketry') | first is undefined %}
        {% set created = [] %}
        {% for table in graph.sources.values() if table.package_name == 'basketry'
            and adapter.get_relation(table.database, table.schema, table.identifier) is none %}
            {% set statement %}
                create table if not exists {{ table.relation_name }} (
                    {% for column in table.columns.values() %}
                        {{ column.name }} {{ basketry.get_column_type(column.data_type) }}{{ ',' if not loop.last }}
                    {% endfor %}
                )
            {% endset %}
            {% do adapter.execute(statement) %}
            {% if target.type == 'duckdb' %}
                {% do adapter.execute(basketry.comment_on_source(table)) %}
            {% endif %}
            {% do created.append(table.name) %}
        {% endfor %}
        {% if 'events' in created and target.type == 'duckdb' and is_root_project %}
            {% do adapter.execute(basketry.load_seed_shop()) %}
        {% endif %}
    {% endif %}
{% endmacro %}

{% macro comment_on_source(table) %}
    comment on table {{ table.relation_name }} is '{{ table.description | replace("'", "''") }}';
    {% for column in table.columns.values() if column.description %}
        comment on column {{ table.relation_name }}.{{ column.name }} is '{{ column.description | replace("'", "''") }}';
    {% endfor %}
{% endmacro %}

{% macro get_column_type(name) -%}
    {{ 'array<float>' if name == 'float[]' and target.type == 'spark' else name }}
{%- endmacro %}

{% macro read_seed_file(name) -%}
    {%- set directory = invocation_args_dict.get('project_dir') or '.' -%}
    read_csv('{{ directory | replace("'", "''") }}/seeds/seed_{{ name }}.csv', all_varchar = true)
{%- endmacro %}

{% macro load_seed_shop() %}
    insert into events by name select * from {{ basketry.read_seed_file('events') }};
    insert into products by name select * exclude (brand) from {{ basketry.read_seed_file('products') }};
    insert into product_attributes select product_id, 'brand', brand from {{ basketry.read_seed_file('products') }};
    insert into users by name select user_id, age from {{ basketry.read_seed_file('users') }};
    insert into user_attributes select user_id, 'region', region from {{ basketry.read_seed_file('users') }};
{% endmacro %}
