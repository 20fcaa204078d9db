"""Invoking dbt in this process."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from basketry.build.graph import CUSTOM_MODELS
from basketry.errors import BasketryError, UsageError

_PACKAGED = Path(__file__).parents[1] / "dbt_project"
# An installed wheel carries the project; a checkout has it at its root.
PROJECT_SOURCE = _PACKAGED if _PACKAGED.exists() else Path(__file__).parents[3]
COMPILED_PARTS = ("dbt_project.yml", "profiles.yml", "models", "macros")
ALL_PARTS = (*COMPILED_PARTS, "seeds", "analyses", "tests/generic", "tests/data")
_QUIET_ARGUMENTS = ("--log-level", "none", "--log-level-file", "info", "--no-write-json", "--no-use-colors-file")


@dataclass(frozen=True)
class DbtRunner:
    """Runs dbt on a copy of the project in `directory`, whatever DBT_ variables the user's shell has set."""

    directory: Path
    warehouse_path: Path
    log_directory: Path
    # By default the project's own profiles.yml.
    profiles_directory: Path | None = None

    def copy_project(self, parts: Sequence[str], custom_models: Path | None = None) -> None:
        copies = {PROJECT_SOURCE / part: self.directory / part for part in parts}
        if custom_models is not None:
            copies[custom_models] = self.directory / CUSTOM_MODELS
        for original, copy in copies.items():
            shutil.rmtree(copy, ignore_errors=True)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if original.is_dir():
                shutil.copytree(original, copy, copy_function=shutil.copyfile)
            elif original.exists():
                shutil.copyfile(original, copy)

    def run_command(self, arguments: Sequence[str]) -> bool:
        """Any dbt command, with dbt's own output. Returns whether it succeeded."""
        from dbt.cli.main import dbtRunner

        with self._set_environment():
            return bool(dbtRunner().invoke(list(arguments)).success)

    def invoke(self, arguments: Sequence[str], manifest: Any = None) -> Any:
        """A dbt command without output. Returns its result, and raises for a failure or a failed model."""
        from dbt.cli.main import dbtRunner

        with self._set_environment():
            outcome = dbtRunner(manifest).invoke([*arguments, *_QUIET_ARGUMENTS])
        hint = f"See {self.log_directory / 'dbt.log'}."
        if isinstance(outcome.exception, KeyboardInterrupt | OSError):
            raise outcome.exception
        if outcome.exception is not None:
            raise UsageError(f"dbt could not run the project: {summarize_error(str(outcome.exception))} {hint}")
        for result in getattr(outcome.result, "results", ()):
            if result.status == "error":
                error_class = UsageError if result.node.original_file_path.startswith(CUSTOM_MODELS) else BasketryError
                raise error_class(f"The model {result.node.name} failed: {summarize_error(result.message)} {hint}")
        return outcome.result

    @contextmanager
    def _set_environment(self) -> Iterator[None]:
        from dbt.adapters.duckdb.connections import DuckDBConnectionManager

        variables = {
            "DBT_PROJECT_DIR": self.directory,
            "DBT_PROFILES_DIR": self.profiles_directory or self.directory,
            "DBT_TARGET_PATH": self.directory / "target",
            "DBT_LOG_PATH": self.log_directory,
            "BASKETRY_WAREHOUSE": self.warehouse_path,
        }
        try:
            with override_environment({name: None for name in os.environ if name.startswith("DBT_")} | variables):
                yield
        finally:
            # dbt would keep the file locked. Its own remedy, `keep_open: false`, writes a checkpoint after every model.
            DuckDBConnectionManager.close_all_connections()  # type: ignore[no-untyped-call]


@contextmanager
def override_environment(changes: Mapping[str, object]) -> Iterator[None]:
    """Set these environment variables temporarily. None unsets one."""
    original = dict(os.environ)
    for name, value in changes.items():
        if value is None:
            del os.environ[name]
        else:
            os.environ[name] = str(value)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(original)


def summarize_error(message: str) -> str:
    lines = [line.strip() for line in message.splitlines() if line.strip()]
    return " ".join(lines[:4])[:400].rstrip(".") + "."
