-- One row per staged row that is not blank: its values, and why it is excluded or invalid, if it is.
create or replace temp view lines as
with classified as (
    select
        *,
        $event_type as written_type,
        case
            when regexp_full_match(weekday, '[0-7](\.0)?') then weekday[1]::integer
            else list_position(['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'], lower(weekday[:3])) - 1
        end as weekday_value,
        -- Credit notes often have a positive quantity and a negative amount.
        written_type = 'order' and least(quantity_value, line_total_value, price_value) < 0 as is_credit,
        -- One line records a sale and its refund, which sum to zero.
        written_type = 'order' and is_credit is not true and (($is_refunded) or filter like 'refunded%') as is_reversed,
        case
            when $is_header then 'repeated header'
            when $is_footer then 'totals row'
            when filter not like 'refunded%' then filter
            when written_type = 'ignore' then 'ignored event type'
            when $is_cancelled or is_set(cancelled_at) then 'cancelled order'
            when quantity_value = 0 and written_type in ('order', 'return') and is_reversed is not true then 'zero quantity'
            when quantity_value < 0 and written_type in ('click', 'cart') then 'removal from a cart'
        end as reason,
        case when reason is null then $error end as error
    from parsed
)

select
    * replace (
        occurred_at_value as occurred_at,
        try_cast(order_number_value as integer) as order_number,
        days_since_prior_order_value as days_since_prior_order,
        if(is_credit or is_reversed, 'return', written_type) as event_type,
        case
            when is_reversed then 0
            when is_credit or written_type = 'return' then -abs(coalesce(quantity_value, 1))
            else coalesce(quantity_value, 1)
        end as quantity,
        abs(coalesce(price_value, line_total_value / nullif(coalesce(quantity_value, 1), 0))) as price,
        try_cast(position_value as integer) as position,
        weekday_value as weekday,
        try_cast(hour_value as integer) as hour
    ),
    if(is_credit, 'return', written_type) as stated_type
from classified;

create or replace temp table excluded_lines as
select file, row_id, reason, error from lines where reason is not null or error is not null;
