-- What goes into the cart straight after each of the ten best-sellers? Needs the `position` of each line.
select
    transitions.name,
    transitions.next_name,
    transitions.transitions,
    round(transitions.probability, 3) as probability
from {{ ref('markov_transitions') }} as transitions
inner join {{ ref('product_features') }} as products on transitions.product_id = products.product_id
where products.popularity_rank <= 10
qualify
    row_number() over (
        partition by transitions.product_id order by transitions.probability desc, transitions.next_product_id asc
    ) <= 3
order by transitions.name asc, transitions.transitions desc
