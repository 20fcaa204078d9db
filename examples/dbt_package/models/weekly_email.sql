-- One row per customer and product in their e-mail, with the quantity to put in the basket.
select
    recommendations.user_id as customer,
    recommendations.rank,
    recommendations.name,
    recommendations.reason,
    coalesce(usual_quantities.usual_quantity, 1) as quantity
from {{ ref('basketry', 'recommendations') }} as recommendations
inner join {{ ref('basketry', 'query_cuts') }} as queries
    on recommendations.user_id = queries.user_id and queries.fold = 'live'
inner join {{ ref('basketry', 'catalogue') }} as catalogue on recommendations.product_id = catalogue.product_id
left join {{ ref('usual_quantities') }} as usual_quantities
    on queries.query_id = usual_quantities.query_id and catalogue.product_key = usual_quantities.product_key
where recommendations.list = 'top'
