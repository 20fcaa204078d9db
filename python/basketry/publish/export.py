"""Exporting the current run's lists as Parquet, or as CSV that is safe in a spreadsheet."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from basketry.errors import UsageError
from basketry.output import FORMULA_START
from basketry.publish.files import replace_atomically, set_permissions
from basketry.publish.layout import FORMAT_VERSION, LISTS, PRIVATE, RECIPE, WAREHOUSE
from basketry.publish.run import Run
from basketry.warehouse import Warehouse, format_parquet_scan, quote_identifier, quote_literal

_DATABASE_SUFFIXES = (".duckdb", ".ddb", ".db", ".sqlite", ".sqlite3", ".wal")
_MAGIC_NUMBERS = {".parquet": b"PAR1", ".gz": b"\x1f\x8b", ".zst": b"\x28\xb5\x2f\xfd"}
_OTHER_FORMAT_SUFFIXES = (".xlsx", ".xls", ".json", ".yml", ".yaml", ".html", ".zip", ".sql", ".py")
_HEADER_BYTES = 4096


def export_lists(warehouse: Warehouse, workspace: Path, run: Run, path: Path) -> None:
    source = run.directory / LISTS
    scan = format_parquet_scan(source)
    if not source.exists() or not warehouse.fetch_scalar(f"select count(*) from {scan}"):
        raise UsageError(
            f"The run {run.run_id} has no recommendations, so nothing was exported. "
            "Lists need users with ids, or for the tasks cart and session, --live FILE."
        )
    with open_export(workspace, run, path) as temporary:
        if path.suffix.lower() == ".parquet":
            warehouse.write_parquet(f"from {scan}", temporary, {"basketry_format_version": FORMAT_VERSION})
            return
        types = warehouse.get_column_types(scan)
        names = [quote_identifier(name) for name in types if types[name] == "varchar" and name not in ("list", "task")]
        escaped = ", ".join(rf"regexp_replace({name}, '{FORMULA_START}', '''\0') as {name}" for name in names)
        # Always quoted, so that a spreadsheet that splits on semicolons can't start a cell inside a name.
        write_csv(warehouse, f"select * replace ({escaped}) from {scan}", temporary, names)


def write_csv(warehouse: Warehouse, sql: str, path: Path, quoted_columns: Sequence[str] = ()) -> None:
    options = f", force_quote ({', '.join(quoted_columns)})" if quoted_columns else ""
    warehouse.execute(f"copy ({sql}) to {quote_literal(path)} (format csv, header{options})")


@contextmanager
def open_export(workspace: Path, run: Run, path: Path) -> Iterator[Path]:
    """Check the destination, and yield a temporary path that replaces it when the block succeeds."""
    target = path.resolve()
    reserved = [workspace / name for name in (RECIPE, WAREHOUSE, PRIVATE, *map(str, run.list_mirrored_files()))]
    if any(target.is_relative_to(file.resolve()) for file in reserved):
        raise UsageError(f"--to {path} is one of the workspace's own files. Choose another path.")
    if any(target == Path(file["path"]).resolve() for file in (run.record.get("inputs") or {}).get("files", ())):
        raise UsageError(f"--to {path} is an input of the current run. Choose another path.")
    if not target.parent.is_dir():
        raise UsageError(f"--to {path}: the directory {target.parent} does not exist.")
    suffix = path.suffix.lower()
    if suffix in _DATABASE_SUFFIXES + _OTHER_FORMAT_SUFFIXES:
        raise UsageError(f"--to {path}: export writes .csv or .parquet, not {suffix}. Choose another path.")
    if target.exists() and not _is_replaceable(target, suffix):
        kind = "Parquet" if suffix == ".parquet" else "CSV"
        raise UsageError(f"--to {path} exists and is not a {kind} file, so it was not replaced. Choose another path.")
    with replace_atomically(target) as temporary:
        yield temporary
        set_permissions(temporary, target, [run.directory / LISTS])


def _is_replaceable(path: Path, suffix: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if not header or suffix in _MAGIC_NUMBERS:
        return not header or header.startswith(_MAGIC_NUMBERS[suffix])
    is_text = b"\0" not in header and not header.startswith(tuple(_MAGIC_NUMBERS.values()))
    return is_text and (suffix == ".csv" or re.match(rb"\w+(,\w+)+\r?\n", header) is not None)
