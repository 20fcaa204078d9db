"""The request handler of a workspace's current run."""

from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from basketry.errors import BasketryError, UsageError
from basketry.publish.history import RunHistory
from basketry.publish.layout import RANKERS, SERVING

if TYPE_CHECKING:
    from basketry.serve.handler import RequestHandler

# Erasure replaces this file last.
_VERSION_FILE = f"{SERVING}/user_ids.values"


class MissingArraysError(UsageError):
    """The current run was published by a release that stored no arrays."""


class CurrentHandler:
    """It takes no lock on the workspace, so a run never waits for it."""

    def __init__(self, workspace: Path) -> None:
        self._workspace, self._history, self._lock = workspace, RunHistory(workspace), Lock()
        self._loaded: tuple[object, RequestHandler] | None = None

    def get_handler(self) -> RequestHandler:
        """Load the handler again after a new run, a rollback or an erasure."""
        version, loaded = self.get_version(), self._loaded
        if loaded is None or loaded[0] != version:
            with self._lock:
                if (loaded := self._loaded) is None or loaded[0] != version:
                    self._loaded = loaded = version, self._load_handler()
        return loaded[1]

    def is_ready(self) -> bool:
        """Whether there is a current run, and it has arrays."""
        return isinstance(self.get_version(), tuple)

    def get_version(self) -> object:
        name = self._history.get_current_name()
        try:
            status = self._history.runs_directory.joinpath(f"{name}/{_VERSION_FILE}").stat()
        except OSError:
            return name
        return name, status.st_ino, status.st_mtime_ns

    def _load_handler(self) -> RequestHandler:
        run = self._history.get_current_run()
        if run is None or not run.is_published:
            raise UsageError(f"{self._workspace} has no lists yet. Run `basketry run` or `basketry score` first.")
        if run.tasks == ["forecast"]:
            raise UsageError(f"The run {run.run_id} has forecasts and no lists. Add a task such as --task next_period.")
        if not (run.directory / _VERSION_FILE).exists():
            raise MissingArraysError(
                f"The run {run.run_id} is from an earlier release, and has no arrays for requests."
            )
        from basketry.serve.handler import RequestHandler
        from basketry.training.model import Model

        try:
            model = Model.load(run.directory / RANKERS, 1, self._workspace)
            return RequestHandler(run.run_id, run.directory / SERVING, model, run.tasks)
        except (OSError, ValueError, KeyError) as error:
            raise BasketryError(f"{run.directory / SERVING} can't be read ({error}). Run `basketry refresh`.") from None
