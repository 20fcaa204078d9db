"""Removing users from stored runs, and keeping them out of later loads."""

import glob
import html
import re
from collections.abc import Callable, Sequence
from contextlib import closing
from hashlib import sha256
from pathlib import Path

from basketry.output import escape_formula
from basketry.publish.export import write_csv
from basketry.publish.files import link_file, replace_atomically, set_permissions, write_text_atomically
from basketry.publish.history import RunHistory
from basketry.publish.layout import PRIVATE, RECORD, REPORT, SERVING, WAREHOUSE
from basketry.publish.metadata import TABLE, RunMetadata, apply_memory_limit
from basketry.publish.staging import StagingArea
from basketry.recipe import Recipe
from basketry.warehouse import Warehouse, format_parquet_scan, quote_identifier, quote_list, quote_literal

# SHA-256 digests of the erased ids, one a line.
_SUPPRESSION_LIST = f"{PRIVATE}/erased_users"
_USER_COLUMNS = dict.fromkeys(("events", "live_events", "users", "user_attributes", "excluded_pairs"), "user_id") | {
    "rejected_rows": "value"
}
_OTHER_INPUT_TABLES = ("products", "product_attributes", "promotions", "load_counts", "recipe")
_LOAD_METADATA = ("load", "load_settings", "as_of", "input_counts", "accept_input_drop")
# Called with each run's `serving/` and the ids. Its files may be hard links, so replace them instead of editing.
type ServingEraser = Callable[[Path, Sequence[str]], None]


def suppress_users(workspace: Path, user_ids: Sequence[str]) -> None:
    digests = _read_digests(workspace) | {sha256(user_id.encode()).hexdigest() for user_id in user_ids}
    path = workspace / _SUPPRESSION_LIST
    path.touch(mode=0o600)
    write_text_atomically(path, "".join(f"{digest}\n" for digest in sorted(digests)))


def delete_suppressed_users(warehouse: Warehouse, workspace: Path) -> None:
    """Delete erased users from freshly loaded input tables."""
    for table, column in _USER_COLUMNS.items() if _read_digests(workspace) else ():
        if table in warehouse.list_tables():
            warehouse.delete_rows(table, _format_suppression_filter(workspace, column))


def erase_from_warehouse(staging: StagingArea, recipe: Recipe, list_project_relations: Callable[[], set[str]]) -> None:
    """Rewrite the warehouse with the user's own objects and the input tables, less the erased users.

    Derived tables hold personal data under integer keys, and DELETE leaves old blocks in the file.
    """
    owned = staging.stage_warehouse(recipe, True, list_project_relations)
    if not owned:
        return
    kept = sorted(owned & {*_USER_COLUMNS, *_OTHER_INPUT_TABLES})
    with closing(Warehouse.open_read_only(staging.workspace / WAREHOUSE)) as warehouse:
        apply_memory_limit(warehouse, recipe)
        load_state = {name: RunMetadata(warehouse).read(name) for name in _LOAD_METADATA}
        warehouse.execute(f"attach {quote_literal(staging.paths.warehouse)} as staged (read_write)")
        for table in kept:
            column = _USER_COLUMNS.get(table)
            is_erased = _format_suppression_filter(staging.workspace, column) if column else "false"
            warehouse.execute(f"create table staged.{table} as from {table} where not {is_erased}")
        warehouse.execute("use staged")
        RunMetadata(warehouse).write(**load_state, owned_relations=[*kept, TABLE])
        warehouse.execute("checkpoint staged")
    staging.prepare_warehouse(())
    staging.commit_warehouse()


def _format_suppression_filter(workspace: Path, column: str) -> str:
    return f"coalesce(sha256({column}) in (select unnest({quote_list(_read_digests(workspace))})), false)"


def erase_from_runs(
    warehouse: Warehouse, history: RunHistory, user_ids: Sequence[str], erase_from_serving: ServingEraser
) -> int:
    """Returns the number of rows removed. Each file is replaced atomically, and a second call completes a first."""
    row_count = 0
    rewritten: dict[tuple[int, int], Path] = {}
    mention = re.compile(rf"(?<!\w)({'|'.join(re.escape(user_id) for user_id in user_ids)})(?!\w)")
    for parent in (history.runs_directory, history.pending_directory):
        for directory in sorted(path.parent for path in parent.glob(f"*/{RECORD}")):
            erase_from_serving(directory / SERVING, user_ids)
            row_count += erase_from_parquet_files(warehouse, directory, user_ids, rewritten)
            report = directory / REPORT
            if report.exists() and mention.search(html.unescape(report.read_text(encoding="utf-8"))):
                with replace_atomically(report) as temporary:
                    temporary.write_text("<!doctype html><p>This report was removed when a user was erased.</p>\n")
                    set_permissions(temporary, report)
    if history.get_current_run():
        history.link_current_files()
    return row_count


def erase_from_export(warehouse: Warehouse, path: Path, user_ids: Sequence[str]) -> None:
    """Filter the CSV file that `export` writes into the workspace by default."""
    if not path.is_file():
        return
    scan = f"read_csv({quote_literal(glob.escape(str(path)))}, header = true, all_varchar = true)"
    columns = warehouse.get_column_types(scan)
    if {"user_id", "list", "rank"} <= columns.keys():
        is_erased = f"coalesce(user_id in (select unnest({quote_list(map(escape_formula, user_ids))})), false)"
        with replace_atomically(path.resolve()) as temporary:
            write_csv(warehouse, f"from {scan} where not {is_erased}", temporary, list(map(quote_identifier, columns)))
            set_permissions(temporary, path)


def erase_from_parquet_files(
    warehouse: Warehouse, directory: Path, user_ids: Sequence[str], rewritten: dict[tuple[int, int], Path]
) -> int:
    """Filter every Parquet file with a user_id column. Through `rewritten`, files that were shared stay shared."""
    condition = f"coalesce(user_id::varchar in (select unnest({quote_list(user_ids)})), false)"
    total = 0
    for path in sorted(path for path in directory.rglob("*.parquet") if path.is_file()):
        scan = format_parquet_scan(path)
        if "user_id" not in warehouse.get_column_types(scan):
            continue
        if not (row_count := warehouse.fetch_scalar(f"select count(*) from {scan} where {condition}")):
            continue
        status = path.stat()
        shared = rewritten.setdefault((status.st_ino, status.st_mtime_ns), path)
        with replace_atomically(path) as temporary:
            if shared != path:
                link_file(shared, temporary)
                continue
            warehouse.write_parquet(f"from {scan} where not {condition}", temporary, _read_basketry_metadata(path))
            set_permissions(temporary, path)
        total += row_count
    return total


def _read_basketry_metadata(path: Path) -> dict[str, str]:
    import pyarrow.parquet

    with path.open("rb") as file:
        pairs = pyarrow.parquet.read_metadata(file).metadata or {}
    return {key.decode(): value.decode() for key, value in pairs.items() if key.startswith(b"basketry")}


def _read_digests(workspace: Path) -> set[str]:
    path = workspace / _SUPPRESSION_LIST
    return set(path.read_text().split()) if path.exists() else set()
