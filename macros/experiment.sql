{# Whether a user is in the control group. The id and the salt alone decide. `settings` must be joined. #}
{% macro is_in_control_group(user_id) -%}
    coalesce(
        case
            when settings.control_share > 0
                then {{ basketry.hash_text("settings.experiment_salt || ':' || " ~ user_id) }}
                < settings.control_share * 268435456
        end,
        false
    )
{%- endmacro %}
