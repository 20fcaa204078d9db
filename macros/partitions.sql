{# A table that is filled one range of keys at a time, so that memory stays bounded.

   `meta.partition_by` names the ranges: user, product, profile, query, held_out_query or live_query. The model filters
   its inputs with the macros below. `meta.tasks` names the tasks that use it: only their queries are in its ranges,
   and if none of them is active, the table is empty. The model `model_tasks` resolves these declarations. #}
{% materialization partitioned_table, adapter='duckdb' %}
    {% set scope = basketry.get_partition_scope(model.config.meta) %}
    {% set kind = 'key' if scope in ('all', 'user', 'product') else 'query' %}
    {% set ranges = [] %}
    {% if scope %}
        {% set ranges = run_query(
            'select distinct first_key, last_key, first_profile, last_profile from '
            ~ basketry.get_relation_name(kind ~ '_ranges') ~ ' natural join '
            ~ basketry.get_relation_name('model_tasks') ~ " where model = '" ~ model.name ~ "' order by 1"
        ).rows %}
    {% endif %}
    {% set statements %}
        create or replace table {{ this }} as select * from (
            {{ sql }}
        ) {{ 'limit 0' if scope }};
        {% for bounds in ranges %}
            set variable {{ kind }}_range = [{{ bounds | map('int') | join(', ') }}];
            insert into {{ this }} select * from (
                {{ sql }}
            );
        {% endfor %}
        reset variable {{ kind }}_range;
    {% endset %}
    {{ return(basketry.replace_relation('table', statements)) }}
{% endmaterialization %}

{# Spark partitions the work by itself, so the model runs once. Its result is filtered to the queries of its scope and
   tasks, and Spark pushes that filter down to the inputs. #}
{% materialization partitioned_table, adapter='spark' %}
    {% set scope = basketry.get_partition_scope(model.config.meta) %}
    {% set task_rows = basketry.get_relation_name('model_tasks') ~ " where model = '" ~ model.name ~ "'" %}
    {% set conditions = ['false' if scope else 'true'] %}
    {% if scope in ('all', 'user', 'product') %}
        {% do conditions.append('exists (select 1 from ' ~ task_rows ~ ')') %}
    {% elif scope %}
        {% for bounds in run_query(
            'select distinct min(first_key), max(last_key) from ' ~ basketry.get_relation_name('query_ranges')
            ~ ' natural join ' ~ task_rows ~ ' group by task'
        ).rows %}
            {% do conditions.append('query_id between ' ~ bounds | map('int') | join(' and ')) %}
        {% endfor %}
    {% endif %}
    {% do adapter.drop_relation(this.incorporate(type='table')) %}
    {{ return(basketry.replace_relation(
        'table', 'create table ' ~ this ~ ' as select * from (\n' ~ sql ~ '\n) where ' ~ conditions | join(' or ')
    )) }}
{% endmaterialization %}

{% materialization view, adapter='duckdb' %}
    {{ return(basketry.replace_relation('view', 'create or replace view ' ~ this ~ ' as (\n' ~ sql ~ '\n)')) }}
{% endmaterialization %}

{# DuckDB replaces a table or view in one statement. dbt's own way, by renaming, takes several times as long. #}
{% macro replace_relation(type, statements) %}
    {% set existing = load_cached_relation(this) %}
    {% set relation = this.incorporate(type=type) %}
    {{ run_hooks(pre_hooks) }}
    {% if existing is not none and existing.type != type %}
        {% do adapter.drop_relation(existing) %}
    {% endif %}
    {% call statement('main') %}
        {{ statements }}
    {% endcall %}
    {% do persist_docs(relation, model) %}
    {{ run_hooks(post_hooks) }}
    {% do adapter.commit() %}
    {{ return({'relations': [relation]}) }}
{% endmacro %}

{% macro get_partition_scope(meta) -%}
    {{ return(meta.get('partition_by') or ('all' if 'tasks' in meta else none)) }}
{%- endmacro %}

{% macro get_relation_name(name) -%}
    {{ graph.nodes['model.basketry.' ~ name].relation_name }}
{%- endmacro %}

{# Conditions that a user_key or product_key, a query_id, or the query_id of a profile is in the current partition.
   Outside a partitioned build, and on Spark, they are true. A model that is partitioned by queries or profiles must
   have the column query_id. #}
{% macro in_key_partition(column) -%}
    {%- do ref('basketry', 'key_ranges') -%}
    {{ adapter.dispatch('in_range', 'basketry')(column, 'key_range', 1) }}
{%- endmacro %}

{% macro in_query_partition(column) -%}
    {%- do ref('basketry', 'query_ranges') -%}
    {{ adapter.dispatch('in_range', 'basketry')(column, 'query_range', 1) }}
{%- endmacro %}

{% macro in_profile_partition(column) -%}
    {%- do ref('basketry', 'query_ranges') -%}
    {{ adapter.dispatch('in_range', 'basketry')(column, 'query_range', 3) }}
{%- endmacro %}

{% macro default__in_range(column, variable, index) -%}
    true
{%- endmacro %}

{% macro duckdb__in_range(column, variable, index) -%}
    {{ column }} between coalesce(getvariable('{{ variable }}')[{{ index }}], 0)
        and coalesce(getvariable('{{ variable }}')[{{ index + 1 }}], 2147483647)
{%- endmacro %}
