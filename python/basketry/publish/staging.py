"""The workspace lock and the staging area, where a command works until it commits."""

import filecmp
import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout

from basketry.errors import BusyError, UsageError
from basketry.publish import layout
from basketry.publish.files import copy_permissions, link_file, list_files, remove_path, set_permissions, sync_paths
from basketry.publish.history import RunHistory
from basketry.publish.layout import MIRRORED, PRIVATE, RECIPE, SERVING, WAREHOUSE, StagePaths
from basketry.publish.ownership import copy_user_objects, find_owned_relations
from basketry.publish.run import Run
from basketry.recipe import Recipe, validate_recipe
from basketry.recipe_file import render_recipe
from basketry.resources import get_default_memory_gb
from basketry.warehouse import DUCKDB_MEMORY_SHARE, Warehouse, quote_literal


class StagingArea:
    def __init__(self, workspace: Path, resources: ExitStack) -> None:
        self.workspace = workspace
        self.history = RunHistory(workspace)
        self.directory = workspace / PRIVATE / "staging"
        self.run_directory = self.directory / "run"
        self._resources = resources
        self._original = (workspace / WAREHOUSE).resolve()
        self._original_version: object = None
        self._is_original_unreadable = False
        warehouse_directory = self.directory
        if self._original.parent != workspace.resolve():
            # The warehouse is a symbolic link, possibly to another file system, and a rename can't cross those.
            warehouse_directory = self._create_temporary_directory(self._original.parent)
        self._prepared = warehouse_directory / WAREHOUSE
        # dbt-duckdb and DuckDB's write-ahead log parse the database path as a URL, so it can't hold # or ?.
        ancestors = [warehouse_directory.resolve(), *warehouse_directory.resolve().parents]
        safe = next(path for path in ancestors if not set("#?") & set(str(path)))
        if safe != ancestors[0]:
            warehouse_directory = self._create_temporary_directory(safe if os.access(safe, os.W_OK) else None)
        self.paths = StagePaths(
            workspace,
            warehouse_directory / WAREHOUSE,
            self.directory / "scratch",
            *(self.run_directory / name for name in (layout.RANKERS, layout.PUBLISHED, SERVING)),
        )

    def stage_warehouse(
        self, recipe: Recipe, is_fresh: bool, list_project_relations: Callable[[], set[str]]
    ) -> set[str]:
        """Create the staged warehouse, and return Basketry's relations in the original.

        A fresh warehouse has only the user's objects. The original stays attached, which locks out other writers.
        """
        if is_fresh and not self._original.exists():
            return set()
        try:
            if self._original.with_name(f"{self._original.name}.wal").exists():
                with closing(Warehouse.open_writable(self._original)) as warehouse:
                    warehouse.execute("checkpoint")
            self._original_version = self._get_original_version()
            # Closing any descriptor of a file releases the process's lock on it, so the copy precedes the lock.
            if not is_fresh and self._original.exists():
                self._original.copy(self.paths.warehouse)
            original = self._resources.enter_context(closing(Warehouse.open_read_only(self.workspace / WAREHOUSE)))
        except UsageError:
            if not is_fresh:
                raise
            self._is_original_unreadable, self._original_version = True, self._get_original_version()
            return set()
        original.limit_memory((recipe.memory_gb or get_default_memory_gb()) * DUCKDB_MEMORY_SHARE)
        original.execute(f"set temp_directory = {quote_literal(self.paths.scratch / 'spill')}")
        owned = find_owned_relations(original, list_project_relations)
        if is_fresh:
            copy_user_objects(original, self._original, self.paths.warehouse, owned)
        return owned

    def prepare_warehouse(self, input_paths: Sequence[Path]) -> None:
        """Everything that can fail before `commit_warehouse`."""
        if self.paths.warehouse != self._prepared:
            self.paths.warehouse.move(self._prepared)
        set_permissions(self._prepared, self._original, input_paths)
        sync_paths([self._prepared])

    def commit_warehouse(self) -> None:
        if self._get_original_version() != self._original_version:
            raise BusyError(f"Another connection wrote to {self._original} during the run. Close it and run again.")
        if self._is_original_unreadable:
            backup = f"{self._original}.unreadable-{uuid4().hex[:8]}"
            link_file(self._original, Path(backup))
            with suppress(FileNotFoundError):
                Path(f"{self._original}.wal").replace(f"{backup}.wal")
        self._prepared.replace(self._original)
        sync_paths([self._original.parent])

    def link_run_files(self, run: Run, *directories: str, without: Sequence[str] = ()) -> None:
        for path in list_files(run.directory, *directories):
            if not any(map(path.is_relative_to, without)):
                link_file(run.directory / path, self.run_directory / path)

    def finish_run(self, record: dict[str, Any], recipe_text: str, input_paths: Sequence[Path]) -> Run:
        """Write the staged run's recipe and record, share unchanged arrays, and set permissions."""
        directory, current = self.run_directory, self.history.get_current_run()
        if current:
            for path in list_files(directory, SERVING):
                _link_if_identical(current.directory / path, directory / path)
        record = record | {"files": [*map(str, list_files(directory, *MIRRORED)), layout.PUBLISHED_RECORD]}
        text = json.dumps(record, indent=2, default=str) + "\n"
        for name in (layout.RECORD, *([layout.PUBLISHED_RECORD] if record["is_published"] else [])):
            (directory / name).write_text(text, encoding="utf-8")
        (directory / RECIPE).write_text(recipe_text, encoding="utf-8")
        for path in list_files(directory):
            is_visible = path.parts[0] in (*MIRRORED, RECIPE)
            set_permissions(directory / path, self.workspace / path if is_visible else None, input_paths)
        self._restrict_private_files()
        return Run.read(directory)

    def _restrict_private_files(self) -> None:
        """A run's directory gives no access that the user has removed from the workspace's own paths."""
        for name in MIRRORED:
            if (self.workspace / name).is_dir():
                copy_permissions(self.workspace / name, self.run_directory / name)
        for path in list_files(self.run_directory, SERVING):
            set_permissions(self.run_directory / path, None, [self._original, self.workspace / layout.LISTS])
        set_permissions(self.run_directory / layout.RECORD, None, [self.workspace / RECIPE])

    def _reset(self) -> None:
        remove_path(self.directory)
        self.directory.mkdir(mode=0o700)
        for directory in (self.paths.scratch, self.paths.rankers, self.paths.published, self.paths.serving):
            directory.mkdir(parents=True)

    def _migrate_version_1(self) -> None:
        """Adopt the files of a workspace without history as its first run, by hard links."""
        # Version 1 moved these aside while it published, and a kill could leave them there.
        for name in MIRRORED:
            retired = self.workspace / PRIVATE / "retired" / name
            if retired.exists() and not (self.workspace / name).exists():
                retired.replace(self.workspace / name)
        for name in ("retired", "drafts"):
            remove_path(self.workspace / PRIVATE / name)
        run = self.history.get_current_run()
        if run is None or run.directory != self.workspace:
            return
        for path in run.list_mirrored_files():
            link_file(self.workspace / path, self.run_directory / path)
        recipe = validate_recipe(run.record.get("recipe", {}), layout.PUBLISHED_RECORD)
        text = render_recipe(self.run_directory / RECIPE, Recipe(), recipe)
        for name, content in {RECIPE: text, layout.RECORD: json.dumps(run.record, indent=2)}.items():
            (self.run_directory / name).write_text(content, encoding="utf-8")
            set_permissions(self.run_directory / name, self.workspace / RECIPE)
        self._restrict_private_files()
        self.history.adopt_run(self.run_directory)
        self._reset()

    def _get_original_version(self) -> object:
        if not self._original.exists():
            return None
        status = self._original.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size, Path(f"{self._original}.wal").exists()

    def _create_temporary_directory(self, parent: Path | None) -> Path:
        return Path(self._resources.enter_context(TemporaryDirectory(prefix=".basketry-", dir=parent)))


def _link_if_identical(previous: Path, path: Path) -> None:
    filecmp.clear_cache()
    if previous.is_file() and not previous.samefile(path) and filecmp.cmp(previous, path, shallow=False):
        path.unlink()
        link_file(previous, path)


@contextmanager
def open_transaction(workspace: Path) -> Iterator[StagingArea]:
    """Lock the workspace and recover from any interrupted command. Whatever is not committed is discarded."""
    (workspace / PRIVATE).mkdir(parents=True, exist_ok=True)
    with ExitStack() as resources:
        try:
            resources.enter_context(FileLock(workspace / PRIVATE / "lock", timeout=0))
        except Timeout:
            raise BusyError(f"Another Basketry run is using {workspace}; try again when it has finished.") from None
        staging = StagingArea(workspace, resources)
        resources.callback(shutil.rmtree, staging.directory, ignore_errors=True)
        staging.history.recover()
        staging._reset()
        staging._migrate_version_1()
        yield staging
