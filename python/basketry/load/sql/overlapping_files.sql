-- Exclude the lines that a later export contains again.
insert into excluded_lines by name
with keyed as materialized (
    select
        file, row_id, user_id, product_id, line_id, stated_type, store_id,
        ($export_ranks)[file + 1] as export,
        occurred_at::date as day,
        coalesce(utc_time, occurred_at) as instant,
        order_id is not null and stated_type = 'order' as has_order_id,
        case
            when has_order_id then [order_id, line_id]
            when user_id is not null and stated_type = 'order'
                then [user_id, instant::varchar, order_number::varchar, session_id, channel]
            -- Clicks, returns and guests' lines belong to no order that a later file could restate in full.
            else [user_id, instant::varchar, order_number::varchar, session_id, channel, order_id, product_id]
        end || [stated_type, store_id] as key
    from lines
),

-- An order whose lines are split between files has no product in both. Tills reuse their numbers, so a copy must
-- also share the user or the time.
matches as materialized (
    select distinct earlier.row_id, earlier.export, later.export as later_export, earlier.key, earlier.user_id, earlier.day
    from keyed as earlier
    inner join (select distinct export, key, product_id, user_id, day, instant from keyed) as later
        on earlier.key = later.key and earlier.product_id = later.product_id and earlier.export < later.export
    where not earlier.has_order_id or earlier.user_id = later.user_id or earlier.instant = later.instant
        or (earlier.day is not distinct from later.day and (earlier.user_id != later.user_id) is not true)
),

spans as (select export, min(instant) as first_instant, max(instant) as last_instant from keyed group by all),

-- Exports of one shop agree on the period that both cover. Those of two shops match only by chance.
shared_line_counts as (
    select keyed.export, spans.export as other_export, count(*) as line_count
    from keyed inner join spans on (instant between first_instant and last_instant) is not false
    where not has_order_id
    group by all
),

overlapping_exports as (
    select export, later_export
    from (select export, later_export, count(*) as match_count from matches group by all) as pairs
    where match_count >= 0.75 * (
        select min(line_count) from shared_line_counts as shared
        where [shared.export, shared.other_export] in ([pairs.export, later_export], [later_export, pairs.export])
    )
),

copies as (
    select matches.*, overlapping_exports.export is not null as is_overlap
    from matches left join overlapping_exports using (export, later_export)
)

select file, row_id, 'order repeated in a later file' as reason
from keyed
semi join copies
    on keyed.export = copies.export and keyed.key = copies.key and (has_order_id or is_overlap)
    and (keyed.day is not distinct from copies.day or keyed.user_id = copies.user_id)
anti join excluded_lines using (row_id);
