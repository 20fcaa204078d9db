"""Read-only access to a workspace. It takes no lock, and reads format version 1 in place."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

from basketry.errors import UsageError
from basketry.identifiers import normalise_user_id
from basketry.publish.export import export_lists, open_export
from basketry.publish.history import RunHistory
from basketry.publish.layout import EVIDENCE, LISTS, PRIVATE, RECIPE, WAREHOUSE
from basketry.publish.metadata import RunMetadata
from basketry.publish.run import Run
from basketry.recipe import Recipe
from basketry.recipe_file import read_recipe
from basketry.resources import get_default_memory_gb
from basketry.warehouse import Warehouse, format_parquet_scan, quote_list, quote_literal

EXPORT_NAMES = {"csv": "recommendations.csv", "kaggle": "submission.csv"}
LEADERBOARD_ORDER = "order by list, validation desc nulls last, strategy"
RUN_COLUMNS = ("run_id", "status", "finished_at", "task", "as_of", "trained_at", "users", "events", "products")
RUN_METRIC_COLUMNS = ("list", "metric", "validation", "test")
_MAIN_LISTS = ("top", "overall", "click")


class WorkspaceReader:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.history = RunHistory(directory)

    def read_recipe(self) -> Recipe:
        path = self.directory / RECIPE
        return read_recipe(path) if path.exists() else Recipe()

    def connect(self, attach: bool = True) -> Warehouse:
        """A connection that obeys memory_gb and spills into the workspace. With `attach`, to the warehouse."""
        memory_gb = None
        # An invalid recipe must not stop the current run from answering.
        with suppress(UsageError, OSError):
            memory_gb = self.read_recipe().memory_gb
        warehouse = Warehouse.open_read_only(self.directory / WAREHOUSE) if attach else Warehouse.open_in_memory()
        warehouse.limit_memory(memory_gb or get_default_memory_gb())
        parent = self.directory / PRIVATE if (self.directory / PRIVATE).is_dir() else self.directory
        warehouse.execute(f"set temp_directory = {quote_literal(parent / f'spill-{uuid4().hex}')}")
        return warehouse

    def get_published_run(self) -> Run:
        run = self.history.get_current_run()
        if run is None or not run.is_published:
            raise UsageError(f"{self.directory} has no lists yet. Run `basketry run` or `basketry score` first.")
        return run

    def get_warehouse_mismatch(self, warehouse: Warehouse, run: Run) -> str | None:
        """A message if the warehouse is not the one that made `run`'s lists."""
        metadata = RunMetadata(warehouse)
        run_id = metadata.read("run_id")
        if run_id == run.run_id or (run.record.get("is_migrated") and not metadata.read("owned_relations")):
            return None
        origin = f"was built by the run {run_id}" if run_id else "holds data that has not been published"
        return f"The warehouse {origin}, and the current run is {run.run_id}. `basketry refresh` rebuilds it."

    @contextmanager
    def open_leaderboard(self) -> Iterator[tuple[Warehouse, str]]:
        """A connection and a query for the leaderboard of the last `train`, or else that of the current run."""
        run = self.history.get_pending_run() or self.history.get_current_run()
        evidence = run.directory / EVIDENCE / "leaderboard.parquet" if run else None
        if evidence and evidence.exists():
            with closing(self.connect(attach=False)) as warehouse:
                yield warehouse, f"from {format_parquet_scan(evidence)} {LEADERBOARD_ORDER}"
            return
        with closing(self.connect()) as warehouse:
            if "leaderboard" not in warehouse.list_tables() or (
                run and RunMetadata(warehouse).read("training_id") != run.record.get("training_id")
            ):
                raise UsageError(f"{self.directory} has no leaderboard. Run `basketry run` or `basketry train` first.")
            yield warehouse, f"from leaderboard {LEADERBOARD_ORDER}"

    def format_lists_query(self, warehouse: Warehouse, run: Run, user_ids: Sequence[str], task: str | None) -> str:
        """Every published row of one task for these users. Files of format version 1 have no task column."""
        tasks = run.tasks
        if task is not None and task not in tasks:
            raise UsageError(f'The current run has no task "{task}". Choose from {", ".join(tasks)}.')
        if not (run.directory / LISTS).exists():
            raise UsageError(f"The run {run.run_id} published no recommendations.")
        scan = format_parquet_scan(run.directory / LISTS)
        conditions = [f"user_id in (select unnest({quote_list(map(normalise_user_id, user_ids))}))"]
        if "task" in warehouse.get_column_types(scan):
            conditions.append(f"task = {quote_literal(task or next((t for t in tasks if t != 'forecast'), ''))}")
        return f"from {scan} where {' and '.join(conditions)} order by user_id, order_id, session_id, list, rank"

    def describe_runs(self) -> list[tuple[Any, ...]]:
        """Rows of RUN_COLUMNS and RUN_METRIC_COLUMNS, newest first. The metric is that of the run's main list."""
        current, rows = self.history.get_current_run(), []
        for run in self.history.list_runs():
            status = "retained" if run.is_published else "unpublished"
            status = "current" if run == current else "pruned" if run.is_pruned else status
            leaderboard = run.record.get("leaderboard") or self._read_published_strategies(run)
            main: dict[str, Any] = min(leaderboard, key=lambda row: row["list"] not in _MAIN_LISTS, default={})
            metric = f"{main['metric']}@{main['k']}" if main.get("k") else main.get("metric")
            counts = run.record.get("input_counts") or {}
            rows.append(
                (
                    *(run.run_id, status, run.record["finished_at"], " ".join(run.tasks)),
                    *(run.settings.get("as_of"), run.record.get("trained_at")),
                    *(counts.get(name) for name in ("users", "events", "products")),
                    *(main.get("list"), metric, main.get("validation"), main.get("test")),
                )
            )
        return rows

    def export(self, format: Literal["csv", "kaggle"], path: Path | None) -> Path:
        if format not in EXPORT_NAMES:
            raise UsageError(f'There is no format "{format}". Choose csv or kaggle.')
        path, run = path or self.directory / EXPORT_NAMES[format], self.get_published_run()
        with closing(self.connect(attach=format == "kaggle")) as warehouse:
            if format == "csv":
                export_lists(warehouse, self.directory, run, path)
                return path
            from basketry.publish.submissions import write_submission

            if mismatch := self.get_warehouse_mismatch(warehouse, run):
                raise UsageError(mismatch)
            if path.suffix.lower() == ".parquet":
                raise UsageError(f"--to {path}: a Kaggle submission is a CSV file.")
            with open_export(self.directory, run, path) as temporary:
                write_submission(warehouse, temporary)
        return path

    def _read_published_strategies(self, run: Run) -> list[dict[str, Any]]:
        path = run.directory / EVIDENCE / "leaderboard.parquet"
        if "leaderboard" in run.record or not path.exists():
            return []
        with closing(self.connect(attach=False)) as warehouse:
            return warehouse.fetch_records(f"from {format_parquet_scan(path)} where is_published order by all")
