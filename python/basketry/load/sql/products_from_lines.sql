-- Each product's most frequent description. Order lines also carry one-off notes, such as "damaged".
insert into line_products by name
with descriptions as (
    select product_id, name, category, department, count(*) filter (event_type != 'return') as line_count
    from lines
    anti join excluded_lines using (row_id)
    where occurred_at is null or occurred_at < $as_of::timestamp
    group by all
)

select
    product_id,
    first(name order by line_count desc, name) filter (name is not null) as name,
    first(category order by line_count desc, category) filter (category is not null) as category,
    first(department order by line_count desc, department) filter (department is not null) as department
from descriptions
group by product_id;
