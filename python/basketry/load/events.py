"""Loading a shop's own files into `events` or `live_events`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import get_args

from basketry.errors import InputError
from basketry.input_settings import EventField
from basketry.load.context import SET_ASIDE, LoadContext, format_values, render_sql
from basketry.load.duplicates import exclude_duplicate_lines, split_reused_order_ids
from basketry.load.files import File
from basketry.load.layouts import get_vocabulary
from basketry.load.mapping import map_event_columns
from basketry.load.staging import NUMBER_FIELDS, TOTAL_PATTERN, Check, StagedRows
from basketry.load.table import NULL_WORDS
from basketry.load.values import PLACEHOLDER_REASON, create_optional_check, create_parsed_view, get_is_placeholder_sql
from basketry.warehouse import quote_list, quote_literal

_STATUS_FIELDS = ("status", "payment_status", "line_status")
_ORDER_FIELDS = ("user_id", "order_id", "occurred_at", "order_number")


def load_events(context: LoadContext, files: Sequence[File], as_of: date | None) -> str:
    """Fill `events` and the temporary table `line_products`, and return the layout's name."""
    sources = [map_event_columns(context, file, is_live=False) for file in files]
    mappings, layout = [source.dump_mapping() for source in sources], sources[0].layout
    shared = {field: name for field, name in mappings[0].items() if all(m.get(field) == name for m in mappings)}
    context.update_settings(columns=shared | context.settings.columns)
    for source in sources:
        context.messages.append(f"Columns: {source.describe_mapping()}")
        if unread := [source.table.headers[index] for index in source.list_unread_columns()]:
            context.messages.append(f"Columns not read: {format_values(unread, 10)}")
        if "user_id" not in source.columns:
            context.messages.append("No column is mapped to user_id, so every order is a guest's.")
        if "occurred_at" not in source.columns and any("occurred_at" in mapping for mapping in mappings):
            raise InputError(f"{source.table.file.label}: has no dates, unlike the other files. Add them, or omit it.")
    if context.settings.guest_ids is None:
        context.update_settings(guest_ids=layout.get("guest_ids"))
    staged = StagedRows(context, sources)
    _create_lines_view(staged, is_live=False)
    exclude_duplicate_lines(staged)
    split_reused_order_ids(staged)
    context.excluded_counts.update(_insert_lines(staged, "events"))
    if context.settings.guest_ids is None and mappings[0].get("user_id") != "user_id":
        _check_user_zero(staged)
    if {"name", "category", "department"}.intersection(staged.fields):
        context.execute(render_sql("products_from_lines", as_of=quote_literal(as_of or "infinity")))
    return str(layout["name"])


def load_live_events(context: LoadContext, files: Sequence[File]) -> None:
    staged = StagedRows(context, [map_event_columns(context, file, is_live=True) for file in files])
    _create_lines_view(staged, is_live=True)
    for reason, row_count in _insert_lines(staged, "live_events").items():
        context.noted_counts[f"live rows left out, {reason}"] += row_count


def classify_event_type(word: str, overrides: Mapping[str, str]) -> str | None:
    configured = {name.strip().lower(): event_type for name, event_type in overrides.items()}
    usual = (name for name, pattern in get_vocabulary("event_types").items() if re.fullmatch(pattern, word.lower()))
    return configured.get(word.lower()) or next(usual, None)


def create_event_type_error(location: str, words: Iterable[str]) -> InputError:
    return InputError(
        f"{location}: unknown event type {format_values(words)}. Under event_types in basketry.yml, map each to click, "
        "cart, order, return or ignore, or set columns.event_type to null if the column means something else."
    )


def _create_lines_view(staged: StagedRows, is_live: bool) -> None:
    """Create the view `lines`, and the table `excluded_lines` of those that won't be inserted."""
    context, fields = staged.context, staged.fields
    is_header = staged.get_header_row_sql(["product_id", "occurred_at", "order_number"])
    is_total = " or ".join(f"regexp_full_match({field}, '{TOTAL_PATTERN}.*')" for field in staged.text_fields)
    _fill_order_fields(staged, is_total or "false", is_live)
    create_parsed_view(staged, get_args(EventField))
    has_only_sums = " and ".join(f"{field} is null" for field in fields if field not in NUMBER_FIELDS)
    has_one_value = f"{' + '.join(f'({field} is not null)::integer' for field in fields)} = 1"
    is_undated = "occurred_at_value is null and order_number_value is null"
    is_footer = "false"
    if not is_live and context.has_rows(f"parsed where {is_undated}"):
        last_rows = context.execute(f"select file, max(row_id) from parsed where not ({is_undated}) group by file")
        last_row_id = (
            f"case file {' '.join(f'when {file} then {row_id}' for file, row_id in last_rows or [(0, 'null')])} end"
        )
        is_footer = f"{is_total or 'false'} or {has_only_sums} or ({has_one_value} and row_id > {last_row_id})"
        is_footer = f"(case when {is_undated} then {is_footer} end)"
    data_rows = f"parsed where filter is null and ({is_header} or {is_footer}) is not true"
    statuses = _classify_statuses(staged, data_rows)
    context.execute(
        render_sql(
            "lines",
            event_type=_get_event_type_sql(staged, data_rows),
            is_header=is_header,
            is_footer=is_footer,
            is_cancelled=" or ".join(statuses["cancelled"]) or "false",
            is_refunded=" or ".join(statuses["refunded"]) or "false",
            error=staged.get_error_sql(_list_checks(staged, is_live, data_rows, has_one_value)),
        )
    )
    staged.reject_rows("excluded_lines")


def _insert_lines(staged: StagedRows, target: str) -> dict[str, int]:
    """Insert the remaining lines, and return the counts of the others by reason."""
    context = staged.context
    columns = ", ".join(column for column, *_ in context.execute(f"describe {target}"))
    context.execute(f"insert into {target} select {columns} from lines anti join excluded_lines using (row_id)")
    counts = dict(
        context.execute(
            f"select coalesce(reason, '{SET_ASIDE}'), count(*) from excluded_lines group by all order by all"
        )
    )
    return counts | {SET_ASIDE: counts.get(SET_ASIDE, 0) + staged.malformed_count}


def _fill_order_fields(staged: StagedRows, is_total: str, is_live: bool) -> None:
    """Exports often give an order's fields on its first line alone."""
    context, fields = staged.context, staged.fields
    keys = [field for field in _ORDER_FIELDS if field in fields]
    inherited = [
        f for f in ("event_type", "time", "status", "payment_status", "cancelled_at", "store_id") if f in fields
    ]
    has_no_key = " and ".join(f"staged.{field} is null" for field in keys)
    if len(keys) > 1 and not is_live and context.has_rows(f"staged where {has_no_key} and product_id is not null"):
        context.execute(f"""
            update staged set {", ".join(f"{f} = coalesce(staged.{f}, first_lines.{f})" for f in keys + inherited)}
            from (
                select continuations.row_id, first_lines.* exclude (row_id)
                from (
                    select file, rowid as row_id from staged
                    where {has_no_key} and product_id is not null and ({is_total}) is not true
                ) as continuations
                asof join (select *, rowid as row_id from staged where not ({has_no_key})) as first_lines
                    using (file, row_id)
            ) as first_lines
            where staged.rowid = first_lines.row_id""")
    for field in [f for f in ("user_id", *inherited, "occurred_at") if f in fields and "order_id" in fields]:
        is_missing = f"staged.{field} is null"
        # A dated line without a user is a guest's, so the user is filled before the date.
        if field in ("user_id", "event_type") and field not in staged.sources[0].layout.get("first_line_fields", ()):
            is_missing += " and staged.occurred_at is null" if "occurred_at" in fields else " and false"
        if context.has_rows(f"staged where {is_missing}"):
            context.execute(f"""
                update staged set {field} = orders.value
                from (
                    select file, order_id, min({field}) as value from staged
                    where {field} is not null group by all having min({field}) = max({field})
                ) as orders
                where staged.file = orders.file and staged.order_id = orders.order_id and {is_missing}""")


def _list_words(staged: StagedRows, field: str, data_rows: str) -> list[str]:
    query = f"select distinct {field} from {data_rows} and {field} is not null order by all limit 1000"
    return [word for (word,) in staged.context.execute(query)] if field in staged.fields else []


def _get_event_type_sql(staged: StagedRows, data_rows: str) -> str:
    overrides = staged.sources[0].layout.get("event_types", {}) | staged.context.settings.event_types
    types = {word: classify_event_type(word, overrides) for word in _list_words(staged, "event_type", data_rows)}
    unknown = [word for word, event_type in types.items() if event_type is None]
    if unknown and (row := staged.find_first_row("event_type", f"event_type in {quote_list(unknown)}", "")):
        raise create_event_type_error(f"{row.file}, line {row.line}", unknown)
    cases = "".join(f"when event_type = {quote_literal(word)} then '{name}' " for word, name in types.items())
    return f"case when event_type is null then '{overrides.get('', 'order')}' {cases} end"


def _classify_statuses(staged: StagedRows, data_rows: str) -> dict[str, list[str]]:
    """Return SQL conditions by outcome. An unknown status is refused, unless every row has it."""

    def normalise_status(status: str) -> str:
        return re.sub(r"[\s_-]+", " ", status.lower().removeprefix("wc-")).strip()

    settings, conditions = staged.context.settings, defaultdict(list)
    cancelled = [*staged.sources[0].layout.get("cancelled_statuses", ()), *settings.cancelled_statuses]
    configured = dict.fromkeys(map(normalise_status, cancelled), "cancelled")
    configured |= dict.fromkeys(map(normalise_status, [*settings.sale_statuses, *NULL_WORDS]), "sale")
    for field in _STATUS_FIELDS:
        words, by_outcome = _list_words(staged, field, data_rows), defaultdict(list)
        for word in words:
            status = normalise_status(word)
            usual = (name for name, pattern in get_vocabulary("statuses").items() if re.fullmatch(pattern, status))
            by_outcome[configured.get(status) or next(usual, "unknown")].append(word)
        if (unknown := by_outcome.get("unknown")) and len(words) > 1:
            row = staged.find_first_row(field, f"{field} in {quote_list(unknown)}", "is an unknown status")
            raise InputError(
                f"{row}. In basketry.yml, list each of {format_values(unknown)} under input.sale_statuses or "
                f"input.cancelled_statuses, or set columns.{field} to null."
            )
        for outcome, matches in by_outcome.items():
            conditions[outcome].append(f"{field} in {quote_list(matches)}")
    return conditions


def _list_checks(staged: StagedRows, is_live: bool, data_rows: str, has_one_value: str) -> Iterator[Check]:
    def get_is_not_integer_sql(field: str, maximum: int = 2**31 - 1) -> str:
        return f"({field}_value = trunc({field}_value) and {field}_value between 0 and {maximum}) is not true"

    def get_is_in_file_with_sql(field: str, condition: str = "true") -> str:
        indexes = [index for index, source in enumerate(staged.sources) if field in source.columns]
        rows = f"{data_rows} and {field} is not null and {condition}"
        return f"file in {[i for i in indexes if staged.context.has_rows(f'{rows} and file = {i}')]}::integer[]"

    yield "occurred_at", "occurred_at is not null and occurred_at_value is null", "is not a date"
    yield "occurred_at", get_is_placeholder_sql("occurred_at_value"), PLACEHOLDER_REASON
    is_invalid = f"order_number is not null and {get_is_not_integer_sql('order_number')}"
    yield "order_number", is_invalid, "is not a whole number, as it must be without dates"
    yield "quantity", "quantity is not null and quantity_value is null", "is not a number"
    for field in ("price", "line_total"):
        yield create_optional_check(field, f"{field}_value is null", "is not a number")
    is_invalid = "coalesce(days_since_prior_order_value, -1) < 0"
    yield create_optional_check("days_since_prior_order", is_invalid, "is not a number of days")
    yield create_optional_check("position", get_is_not_integer_sql("position"), "is not a whole number")
    yield create_optional_check("weekday", "weekday_value is null", "is not a day of the week")
    yield create_optional_check("hour", get_is_not_integer_sql("hour", 23), "is not an hour from 0 to 23")
    yield from staged.id_checks
    if "" not in staged.context.settings.event_types:
        is_missing = f"event_type is null and product_id is not null and {get_is_in_file_with_sql('event_type')}"
        yield "event_type", is_missing, 'is empty, unlike other rows (event_types: {"": order} makes such rows orders)'
    if is_live:
        key = next(field for field in ("user_id", "order_id", "session_id") if field in staged.fields)
        yield key, "coalesce(user_id, order_id, session_id) is null", "is empty, and the row names no order or session"
        return
    reason = "is empty, as in the heading of grouped rows (--sql can copy a heading to its rows)"
    yield "product_id", f"(case when product_id is null then {has_one_value} end)", reason
    for field in ("product_id", "occurred_at" if "occurred_at" in staged.fields else "order_number"):
        yield field, f"{field} is null", "is empty"
    # A log that has quantities only on clicks or carts says nothing about those of its orders.
    has_quantities = get_is_in_file_with_sql("quantity", f"{_get_event_type_sql(staged, data_rows)} = 'order'")
    yield (
        "quantity",
        f"quantity is null and written_type in ('order', 'return') and {has_quantities}",
        "is empty, unlike other rows",
    )


def _check_user_zero(staged: StagedRows) -> None:
    """Many tills record every guest as customer 0, who then seems to order far more often than anyone."""
    if not staged.context.has_rows("events where user_id = '0'"):
        return
    [(zero_count, other_count)] = staged.context.execute("""
        select max(order_count) filter (user_id = '0'), max(order_count) filter (user_id != '0')
        from (
            select user_id, count(distinct coalesce(order_id, occurred_at::varchar)) as order_count
            from events where event_type = 'order' group by all
        )""")
    if (zero_count or 0) >= max(5, 2 * (other_count or 0)):
        row = staged.find_first_row(
            "user_id", "user_id = '0'", f"has {zero_count:,} orders, so it may stand for every guest"
        )
        raise InputError(f'{row}. In basketry.yml, set guest_ids: ["0"] if it does, and guest_ids: [] if not.')
