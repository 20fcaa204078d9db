-- One row per distinct reason in the live lists, as text. Rendering each once is much cheaper than once a row.
with reasons as (
    select distinct
        reason_code,
        first_parameter,
        second_parameter
    from {{ ref('live_lists') }}
),

parameters as (
    select
        reasons.*,
        templates.first_name,
        templates.second_name,
        templates.template,
        {% for index in ['first', 'second'] %}
            case templates.{{ index }}_name
                when '' then ''
                when 'product' then catalogue.name
                when 'category' then catalogue.category
                when 'date' then cast(date '1970-01-01' + reasons.{{ index }}_parameter as string)
                else cast(reasons.{{ index }}_parameter as string)
            end as {{ index }}_value{{ ',' if not loop.last }}
        {% endfor %}
    from reasons
    inner join {{ ref('reason_templates') }} as templates on reasons.reason_code = templates.reason_code
    left join {{ ref('catalogue') }} as catalogue on reasons.first_parameter = catalogue.product_key
)

-- The first parameter can be a shop's own text, so it is substituted last.
select
    reason_code,
    first_parameter,
    second_parameter,
    first_name,
    first_value,
    second_name,
    second_value,
    '{' || concat_ws(
        ','
        {% for index in ['first', 'second'] %}
            , '"' || nullif({{ index }}_name, '') || '":' || case
                when {{ index }}_name in ('product', 'category', 'date')
                    then {{ basketry.quote_json(index ~ '_value') }}
                else {{ index }}_value
            end
        {% endfor %}
    ) || '}' as reason_parameters,
    replace(replace(template, '{' || second_name || '}', second_value), '{' || first_name || '}', first_value) as reason
from parameters
