"""One load, from resolving the sources to counting the rows."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import duckdb

from basketry.errors import InputError
from basketry.input_settings import SECONDARY_INPUTS, InputSettings
from basketry.load import downloads, event_filters, otto, reference_data
from basketry.load.context import LoadContext, format_value, render_sql
from basketry.load.events import load_events, load_live_events
from basketry.load.files import File, remove_identical_files
from basketry.load.sources import resolve_sources
from basketry.progress import escape_control_characters
from basketry.warehouse import quote_literal

DEFAULT_TASKS = {"instacart": "next_basket", "hm": "next_period", "otto": "session"}
# Files that are not events, where they lie among the exports.
_SECONDARY_STEMS = {"products": ("products",), "users": ("users", "customers"), "promotions": ("promotions",)}


@dataclass(frozen=True)
class LoadResult:
    """`settings` adds to those given what was detected and holds for the next export."""

    settings: InputSettings
    layout: str
    file_sizes: dict[Path, int]
    rows_read: int
    rows_kept: int
    excluded_counts: dict[str, int]
    noted_counts: dict[str, int]
    messages: list[str]

    def format_summary(self) -> list[str]:
        return [
            f"Layout: {self.layout}",
            *self.messages,
            f"Rows: {self.rows_read:,} read, {self.rows_kept:,} kept, {self.rows_read - self.rows_kept:,} left out",
            *(f"  left out, {reason}: {count:,}" for reason, count in self.excluded_counts.items()),
            *(f"  {reason}: {count:,}" for reason, count in self.noted_counts.items()),
        ]


def load_inputs(
    connection: duckdb.DuckDBPyConnection,
    settings: InputSettings,
    scratch_directory: Path,
    as_of: date | None = None,
    transient_sources: Mapping[str, object] | None = None,
) -> LoadResult:
    """Replace the input tables, or raise `InputError` and leave them incomplete.

    Events of every date are loaded: `as_of` only bounds the rows from which product names are taken.
    """
    with _open_context(connection, settings, scratch_directory, transient_sources or {}) as context:
        timezone = settings.timezone
        if timezone and not context.has_rows(f"pg_timezone_names() where name = {quote_literal(timezone)}"):
            raise InputError(
                f"basketry.yml: timezone {format_value(timezone)} is unknown. Use a name such as Europe/London."
            )
        files, secondary = resolve_sources(context, settings.events, settings.sql, "--sql"), {}
        for role in SECONDARY_INPUTS:
            source, sql = getattr(settings, role), getattr(settings, f"{role}_sql")
            if source or sql:
                secondary[role] = resolve_sources(
                    context, [source] if source else settings.events, sql, f"input.{role}_sql"
                )
        origins = {file.origin for found in secondary.values() for file in found}
        files = [file for file in files if file.origin not in origins - {None}] or files
        label = files[0].label + (f" and {len(files) - 1:,} more" if len(files) > 1 else "")
        context.execute(render_sql("tables"))
        layout = _load_primary_input(context, files, secondary, as_of)
        event_filters.check_has_events(context, label)
        _load_secondary_inputs(context, secondary)
        if layout not in DEFAULT_TASKS:
            event_filters.check_order_sizes(context, label)
        if layout == "hm" and (sample := next((file for file in files if file.name == "sample_submission.csv"), None)):
            downloads.load_hm_sample(context, sample)
        if not settings.keep_late_events:
            event_filters.exclude_late_events(context)
        event_filters.exclude_non_merchandise(context)
        event_filters.check_has_events(context, label)
        return _count_rows(context, layout)


@contextmanager
def _open_context(
    connection: duckdb.DuckDBPyConnection, settings: InputSettings, scratch: Path, sources: Mapping[str, object]
) -> Iterator[LoadContext]:
    scratch.mkdir(parents=True, exist_ok=True)
    # Closing the cursor drops its temporary tables.
    with tempfile.TemporaryDirectory(dir=scratch) as directory, connection.cursor() as cursor:
        context = LoadContext(cursor, settings, Path(directory), sources)
        preserves_order = context.fetch_scalar("select current_setting('preserve_insertion_order')")
        try:
            # A staged row's rowid is then its position in the file.
            context.execute("set preserve_insertion_order = true")
            yield context
        except InputError as error:
            raise InputError(escape_control_characters(str(error), keep="\n")) from None
        except (duckdb.Error, RuntimeError) as error:
            if isinstance(error, duckdb.InterruptException) or str(error) == "Query interrupted":
                cursor.interrupt()
                raise KeyboardInterrupt from None
            raise
        finally:
            with suppress(duckdb.Error):
                context.execute(f"set preserve_insertion_order = {preserves_order}")


def _load_primary_input(
    context: LoadContext, files: list[File], secondary: dict[str, list[File]], as_of: date | None
) -> str:
    """Load the events, add to `secondary` the other inputs found among them, and return the layout's name."""
    by_name = {file.name: file for file in files}
    if by_name.keys() & downloads.INSTACART_LINE_FILES:
        downloads.load_instacart(context, by_name)
        return "instacart"
    if downloads.HM_TRANSACTIONS_FILE in by_name:
        downloads.load_hm(context, by_name)
        return "hm"
    if sessions := remove_identical_files(filter(otto.is_otto_file, files)):
        history = [file for file in sessions if not otto.is_test_file(file)] or sessions
        for file in history:
            context.excluded_counts["ignored event type"] += otto.load_otto(context, file, "events")
        # test_sessions_full.jsonl holds the events that are to be predicted.
        secondary.setdefault("live", [file for file in sessions if file not in history and "full" not in file.name])
        return "otto"
    for role, stems in _SECONDARY_STEMS.items():
        found = [file for file in files if file.origin and file.name.split(".")[0] in stems]
        if found and len(found) < len(files):
            secondary.setdefault(role, found)
            files = [file for file in files if file not in found]
    return load_events(context, files, as_of)


def _load_secondary_inputs(context: LoadContext, secondary: Mapping[str, list[File]]) -> None:
    if "products" not in secondary:
        context.execute("insert into products by name from line_products")
    for role in SECONDARY_INPUTS:
        files = remove_identical_files(secondary.get(role, []))
        if role == "live" and all(map(otto.is_otto_file, files)):
            for file in files:
                otto.load_otto(context, file, "live_events")
        elif role == "live":
            load_live_events(context, files)
        elif len(files) > 1:
            raise InputError(f"{files[0].label}: is one of {len(files)} {role} files. Name one as input.{role}.")
        elif files:
            setting = f"{role.removesuffix('s')}_columns"
            configured = getattr(context.settings, setting)
            mapping = getattr(reference_data, f"load_{role}")(context, files[0], configured)
            context.update_settings(**{setting: mapping | configured})


def _count_rows(context: LoadContext, layout: str) -> LoadResult:
    [(rows_kept, guest_count, return_count, live_count)] = context.execute("""
        select count(*), count(*) - count(user_id), count(*) filter (event_type = 'return'),
            (select count(*) from live_events)
        from events""")
    context.noted_counts.update({"guests": guest_count, "returns": return_count, "live rows": live_count})
    excluded, noted = dict(+context.excluded_counts), dict(+context.noted_counts)
    rows_read = rows_kept + sum(excluded.values())
    counts = {"read": {"rows": rows_read}, "kept": {"rows": rows_kept}, "left_out": excluded, "noted": noted}
    rows = [
        f"('{name}', {quote_literal(reason)}, {count})" for name in counts for reason, count in counts[name].items()
    ]
    context.execute(f"insert into load_counts values {', '.join(rows)}")
    messages = list(dict.fromkeys(context.messages))
    return LoadResult(context.settings, layout, context.file_sizes, rows_read, rows_kept, excluded, noted, messages)
