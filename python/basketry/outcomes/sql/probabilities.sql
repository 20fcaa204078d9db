-- One row per treated user and listed product: its probability in the first of the user's lists that gives one.
select
    queries.query_id,
    entries.product_id as product_key,
    min_by(entries.probability, lists.list_number) as probability
from run_published as entries
inner join run_held_out_queries as queries using (user_id)
inner join run_lists as lists using (list)
where entries.probability is not null and entries.product_id is not null and queries.fold = 'test'
group by all
