"""Lines that are copies of others, and order ids that several orders share."""

import re
from pathlib import Path

from basketry.load.context import render_sql
from basketry.load.staging import StagedRows
from basketry.load.values import get_is_placeholder_sql

# In a file's name: a date that starts with the year, perhaps with a time, or a counter.
_SERIAL = re.compile(r"20\d\d(?:[-_.t ]?\d\d){1,5}(?!\d)|\d{1,4}")
# Spark, Arrow and DuckDB write one table as many files, and an order's lines can be in any of them.
_PART_FILE = re.compile(r"(part[-_.].*|data_\d+|[0-9a-f]{32}-\d+)\.parquet")


def exclude_duplicate_lines(staged: StagedRows) -> None:
    """Add to `excluded_lines` the earlier versions of a line, and the lines that a later export contains again."""
    context, files = staged.context, [source.table.file for source in staged.sources]
    if "order_id" in staged.fields and {"line_id", "version"}.intersection(staged.fields):
        context.execute("""
            insert into excluded_lines by name
            select file, row_id, 'earlier version of a line' as reason
            from (
                from lines where order_id is not null
                qualify rank() over (
                    partition by file, store_id, user_id, order_id, line_id, product_id, stated_type,
                        if(version is null, [quantity, epoch(occurred_at)], null)
                    order by try_cast(version as double) desc, try_cast(version as timestamptz) desc, version desc,
                        if(line_id is null, 0, row_id) desc
                ) > 1
            )
            anti join excluded_lines using (row_id)""")
    exports = [str(Path(file.label).parent) if _PART_FILE.fullmatch(file.name) else file.label for file in files]
    latest_times: dict[str, float] = dict.fromkeys(exports, 0)
    if len(latest_times) == 1:
        return
    if not _are_numbered(set(exports)):
        for file, time in context.execute(f"""
            select file, coalesce(epoch(max(occurred_at)), max(order_number), 0)
            from lines where {get_is_placeholder_sql("occurred_at")} is not true group by file"""):
            latest_times[exports[file]] = max(latest_times[exports[file]], time)
    ordered = sorted(latest_times, key=lambda export: (latest_times[export], _get_natural_sort_key(export)))
    context.execute(render_sql("overlapping_files", export_ranks=[ordered.index(export) for export in exports]))


def split_reused_order_ids(staged: StagedRows) -> None:
    """Where receipt numbers repeat by store or by day, give each order of a number a suffix: 7/1, 7/2."""
    orders = "lines anti join excluded_lines using (row_id) where order_id is not null and stated_type = 'order'"
    if "order_id" not in staged.fields or not staged.context.has_rows(f"""(
        select order_id from {orders} group by order_id
        having min(hash(store_id)) != max(hash(store_id)) or min(user_id) != max(user_id)
            or (count(user_id) < count(*) and max(occurred_at) > min(occurred_at) + interval 12 hours)
    )"""):
        return
    staged.context.noted_counts["lines whose order id several orders share"] += staged.context.fetch_scalar(f"""
        update staged set order_id = staged.order_id || '/' || suffix
        from (
            select row_id, suffix from (
                select *, dense_rank() over (
                    partition by order_id order by occurred_at::date, store_id, user_id
                ) as suffix
                from {orders}
            )
            qualify max(suffix) over (partition by order_id) > 1
        ) as reused
        where staged.rowid = reused.row_id""")


def _are_numbered(labels: set[str]) -> bool:
    """Whether the names differ in one date or counter alone, and so give the order of the exports."""
    serials = zip(*(_SERIAL.findall(label.lower()) for label in labels), strict=False)
    patterns = {_SERIAL.sub("#", label.lower()) for label in labels}
    return len(patterns) == 1 and sum(len(set(values)) > 1 for values in serials) == 1


def _get_natural_sort_key(label: str) -> list[str]:
    """Sorts `2.csv` before `10.csv`, and `orders.csv` before `orders (1).csv`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(Path(label).with_suffix("")))]
