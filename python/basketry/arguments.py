"""Checking and normalising the arguments of the Python API."""

import os
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from basketry.database import is_database_url, redact_url, resolve_url
from basketry.errors import UsageError
from basketry.identifiers import normalise_user_id
from basketry.input_settings import FRAME_PREFIX
from basketry.recipe import Engine, Task

if TYPE_CHECKING:
    from basketry.pipeline import LoadOptions

type StrPath = str | os.PathLike[str]
# A path; a database URL; or a pandas or Polars frame, an Arrow table or a DuckDB relation.
type Source = object
type Tasks = Task | Sequence[Task] | None


def collect_load_options(
    inputs: Sequence[Source],
    sql: str | None,
    task: Tasks,
    engine: Engine | None,
    as_of: date | str | None,
    **others: Source,
) -> LoadOptions:
    """What the arguments of a load change in the recipe, which stores neither a frame nor a password."""
    from basketry.pipeline import LoadOptions

    transient_sources: dict[str, object] = {}

    def register_source(name: str, source: Source) -> str:
        if is_database_url(source):
            source = resolve_url(str(source), Path.cwd())
            label = redact_url(source)
        elif isinstance(source, str | os.PathLike):
            return str(resolve_path(source))
        else:
            label = FRAME_PREFIX + name
        transient_sources[label] = source
        return label

    settings: dict[str, object] = {
        name: register_source(name, item) for name, item in others.items() if item is not None
    }
    events = [register_source(f"events{index or ''}", source) for index, source in enumerate(inputs)]
    settings |= ({"events": events} if events else {}) | ({} if sql is None else {"sql": sql or None})
    changes: dict[str, Any] = {name: value for name, value in {"task": task, "engine": engine}.items() if value}
    return LoadOptions(changes | {"input": settings}, _parse_date(as_of), transient_sources)


def normalize_user_ids(arguments: Sequence[str | Sequence[str]]) -> list[str]:
    groups = ([item] if isinstance(item, str | int) else item for item in arguments)
    user_ids = [normalise_user_id(str(user_id)) for group in groups for user_id in group]
    if not user_ids or not all(user_ids):
        raise UsageError("Name at least one user id, and no empty one.")
    return user_ids


def resolve_path(path: StrPath) -> Path:
    return Path(path).expanduser().absolute()


def _parse_date(day: date | str | None) -> date | None:
    try:
        return None if day is None else date.fromisoformat(day if isinstance(day, str) else f"{day:%Y-%m-%d}")
    except ValueError:
        raise UsageError(f'--as-of "{day}" is not a date. Write it as 2024-03-31.') from None
