-- One row per product that a boost or a pin names on the as_of day. Of several boosts, the last in the recipe applies.
-- depends_on: {{ ref('key_ranges') }}
with fields as (
    select
        split_part(recipe.name, '.', 1) as rule,
        split_part(recipe.name, '.', 2) as entry_number,
        split_part(recipe.name, '.', 3) as name,
        recipe.value
    from {{ ref('stg_recipe') }} as recipe
    where recipe.name like 'boosts.%' or recipe.name like 'pins.%'
),

entries as (
    select
        rule,
        cast(entry_number as int) as entry_number,
        {{ basketry.get_named_value('products', 'string') }} as product_id,
        {{ basketry.get_named_value('categories', 'string') }} as category,
        {{ basketry.get_named_value('factor', 'float') }} as factor,
        {{ basketry.get_named_value('starts_on', 'date') }} as starts_on,
        {{ basketry.get_named_value('ends_on', 'date') }} as ends_on
    from fields
    group by all
),

matches as (
    {% for field, column in [('product_id', 'product_id'), ('category', 'category'), ('category', 'department')] %}
        select entries.*, catalogue.product_key
        from entries
        inner join {{ ref('catalogue') }} as catalogue on entries.{{ field }} = catalogue.{{ column }}
        {{ 'union all' if not loop.last }}
    {% endfor %}
)

select
    matches.product_key,
    max_by(matches.factor, matches.entry_number) filter (where matches.rule = 'boosts') as boost_factor,
    min(matches.entry_number) filter (where matches.rule = 'pins') as pin_rank
from matches
cross join {{ ref('settings') }} as settings
where coalesce(matches.starts_on <= settings.as_of, true) and coalesce(matches.ends_on >= settings.as_of, true)
group by matches.product_key
