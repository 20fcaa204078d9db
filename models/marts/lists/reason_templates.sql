{{ config(schema=none) }}
-- One row per reason code: the names of its parameters, and its text. The recipe's reason_templates replace the text.
with defaults (reason_code, first_name, second_name, template) as (
    values
    ('no_reorder', '', '', 'You may not need any of your usual products this time'),
    ('ordered_in_visit', '', '', 'You ordered this during this visit'),
    ('in_cart', '', '', 'You added this to your cart'),
    ('viewed_in_visit', '', '', 'You looked at this during this visit'),
    ('in_orders', 'count', 'total', 'This was in {count} of your {total} orders'),
    ('in_last_order', '', '', 'This was in your last order'),
    ('daily_purchase', '', '', 'You buy this almost every day'),
    ('regular_purchase', 'days', 'date', 'You buy this about every {days} days; last time was {date}'),
    ('bought_often', 'count', '', 'You have bought this {count} times'),
    ('bought_recently', 'date', '', 'You bought this on {date}'),
    ('bought_before', '', '', 'You have bought this before'),
    ('carted_before', '', '', 'You added this to your cart on an earlier visit'),
    ('viewed_before', '', '', 'You looked at this on an earlier visit'),
    ('viewed_together', 'product', '', 'Shoppers interested in {product} also chose this'),
    ('bought_together', 'product', '', 'Bought together with {product} by other shoppers'),
    ('best_seller', '', '', 'One of our best-sellers'),
    ('popular', '', '', 'Popular with our shoppers'),
    ('rising', '', '', 'Selling faster than usual'),
    ('popular_in_category', 'category', '', 'Popular in {category}'),
    ('in_range', '', '', 'From our range')
)

select
    defaults.reason_code,
    defaults.first_name,
    defaults.second_name,
    coalesce(recipe.value, defaults.template) as template
from defaults
left join {{ ref('stg_recipe') }} as recipe on recipe.name = 'reason_templates.' || defaults.reason_code
