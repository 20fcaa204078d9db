-- Every table that a load writes, empty.
create or replace table events (
    user_id varchar,
    product_id varchar,
    occurred_at timestamp,
    order_number integer,
    days_since_prior_order double,
    order_id varchar,
    session_id varchar,
    event_type varchar,
    quantity double,
    price double,
    position integer,
    channel varchar,
    weekday integer,
    hour integer
);

create or replace table live_events as from events limit 0;

create or replace table products (
    product_id varchar,
    name varchar,
    category varchar,
    department varchar,
    variant_group varchar,
    is_available boolean not null default true,
    image varchar,
    price double,
    cost double
);

create or replace table product_attributes (product_id varchar, attribute varchar, value varchar);

create or replace table users (user_id varchar, age double, sample_position bigint);

create or replace table user_attributes (user_id varchar, attribute varchar, value varchar);

create or replace table promotions (
    product_id varchar, starts_on date, ends_on date, kind varchar, reach double, discount double
);

create or replace table excluded_pairs (user_id varchar, product_id varchar);

create or replace table load_counts (outcome varchar, reason varchar, row_count bigint);

create or replace table rejected_rows (file varchar, line bigint, column_name varchar, value varchar, reason varchar);

-- The products as the order lines describe them.
create temp table line_products as select product_id, name, category, department from products;

-- Whether a flag, or a date such as deleted_at, is set. Some systems write a placeholder date for "not set".
create temp macro is_set(text) as not regexp_full_match(
    lower(text),
    'false|falsch|f|no|nein|n|0+(\.0+)?|nat|nan|null|none|n/?a|#n/a|<na>|\\n|-'
    || '|(\d\d?[-/.]\d\d?[-/.])?(0000|0001|1753|1899|1900|1969|1970|9999)\b.*'
);
