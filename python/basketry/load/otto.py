"""OTTO's JSON lines: one session on each line, streamed."""

import json
import re
from collections.abc import Iterator

import duckdb

from basketry.errors import InputError
from basketry.load import limits
from basketry.load.context import LoadContext
from basketry.load.events import classify_event_type, create_event_type_error
from basketry.load.files import File, check_line_lengths, quote_path
from basketry.load.layouts import get_vocabulary
from basketry.load.values import PLACEHOLDER_REASON, get_is_placeholder_sql, get_local_time_sql
from basketry.warehouse import quote_literal


def is_otto_file(file: File) -> bool:
    with file.path.open("rb") as stream:
        return file.format == "json" and b'"events"' in stream.read(limits.MAX_LINE_BYTES)


def is_test_file(file: File) -> bool:
    return re.search(r"(?<![a-z])test(?![a-z])", file.name) is not None


def load_otto(context: LoadContext, file: File, target: str) -> int:
    """Return the count of events whose type the recipe ignores."""
    check_line_lengths(file.path, file.label, limits.MAX_SESSION_BYTES)
    if file.origin:
        context.file_sizes[file.origin] = file.origin.stat().st_size
    timestamp, overrides = _get_timestamp_sql("event.ts"), context.settings.event_types
    types = {"clicks": "click", "carts": "cart", "orders": "order"} | {
        w.strip().lower(): t for w, t in overrides.items()
    }
    cases = [f"when word = {quote_literal(word)} then '{name}'" for word, name in types.items()]
    cases += [f"when regexp_full_match(word, '{p}') then '{name}'" for name, p in get_vocabulary("event_types").items()]
    try:
        context.execute(f"""
            insert into {target} (user_id, product_id, occurred_at, event_type, quantity)
            select
                coalesce(session, error('no session')),
                coalesce(event.aid, error('no aid')),
                coalesce(if({get_is_placeholder_sql(timestamp)}, null,
                    {get_local_time_sql(timestamp, context.settings.timezone)}), error('no ts')),
                case {" ".join(cases)} else error('unknown type') end,
                1
            from (select *, lower(event.type) as word from (
                select session, unnest(coalesce(events, error('no events'))) as event
                from read_json(
                    {quote_path(file.path)}, format = 'newline_delimited', compression = 'uncompressed',
                    hive_partitioning = false, maximum_object_size = {limits.MAX_SESSION_BYTES},
                    columns = {{session: 'varchar', events: 'struct(aid varchar, ts bigint, type varchar)[]'}}
                )
            ))""")
    except duckdb.InvalidInputException, duckdb.ConversionException:
        default = InputError(f"{file.label}: is not in OTTO's layout. Download it again.")
        raise next(_find_errors(context, file), default) from None
    return context.fetch_scalar(f"delete from {target} where event_type = 'ignore'") if overrides else 0


def _get_timestamp_sql(ts: str) -> str:
    """OTTO counts milliseconds. A copy may count seconds, microseconds or nanoseconds, which the magnitude shows."""
    return f"""make_timestamp(case
        when {ts} < 0 then 0
        when {ts} < 100000000000 then {ts}::bigint * 1000000
        when {ts} < 100000000000000 then {ts}::bigint * 1000
        when {ts} < 100000000000000000 then {ts}
        else {ts} // 1000 end)"""


def _find_errors(context: LoadContext, file: File) -> Iterator[InputError]:
    """DuckDB doesn't report the line at which it stopped, so a file that fails is read again, slowly."""
    checked: set[object] = set()
    with file.path.open("rb") as stream:
        for number, line in enumerate(stream, 1):
            location = f"{file.label}, line {number}"
            try:
                session = json.loads(line) if line.strip() else {"events": []}
                events = [(int(e["ts"]), e["type"], e["aid"], session["session"]) for e in session["events"]]
            except ValueError, KeyError, TypeError, OverflowError, RecursionError:
                events = [(0, None, None, None)]
            for ts, word, *ids in events:
                if word is None or None in ids:
                    yield InputError(
                        f"{location}: is not a session whose events each have aid, ts and type. Correct it."
                    )
                # Times with the same length and first three digits are a few months apart, so one represents all.
                if (key := (len(str(ts)), str(ts)[:3], str(word))) in checked:
                    continue
                checked.add(key)
                if abs(ts) >= 2**63 or context.fetch_scalar(
                    f"select {get_is_placeholder_sql(_get_timestamp_sql(str(ts)))}"
                ):
                    yield InputError(f"{location}: ts {ts} {PLACEHOLDER_REASON}. Correct the line.")
                if classify_event_type(str(word), context.settings.event_types) is None:
                    yield create_event_type_error(location, [str(word)])
