-- Which pairs would make bundles? Those of different categories that often meet, and far more often than by chance.
select
    rules.name,
    rules.other_name,
    rules.baskets,
    round(rules.confidence, 2) as confidence,
    round(rules.lift, 1) as lift
from {{ ref('association_rules') }} as rules
inner join {{ ref('product_features') }} as products on rules.product_id = products.product_id
inner join {{ ref('product_features') }} as others on rules.other_product_id = others.product_id
where
    rules.lift >= 2
    and coalesce(products.category != others.category, true)
    -- Each pair once, starting from its rarer product.
    and products.orders <= others.orders
    and (products.orders < others.orders or products.product_id < others.product_id)
order by rules.baskets desc, rules.product_id asc, rules.other_product_id asc
limit 25
