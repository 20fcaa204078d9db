"""The load stage: from the recipe's inputs to the warehouse's input tables, checked against the tasks."""

from collections.abc import Mapping
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

from basketry.database import is_database_url, resolve_url
from basketry.errors import InputError, StaleInputError, UsageError
from basketry.input_settings import FRAME_PREFIX, SECONDARY_INPUTS
from basketry.load.pipeline import DEFAULT_TASKS, load_inputs
from basketry.progress import Progress
from basketry.recipe import Recipe
from basketry.warehouse import Warehouse


def run_load_stage(
    warehouse: Warehouse,
    recipe: Recipe,
    as_of: date | None,
    recipe_directory: Path,
    scratch_directory: Path,
    progress: Progress,
    transient_sources: Mapping[str, object],
) -> tuple[Recipe, dict[str, Any]]:
    """Return the recipe with its task and column mappings filled in, and the load's entry in `run.json`."""

    def resolve_source(source: str) -> str:
        if is_database_url(source):
            return resolve_url(source, recipe_directory)
        return source if source.startswith(FRAME_PREFIX) else str(recipe_directory / source)

    if not recipe.input.events:
        raise UsageError(f"No orders to load. Name a file, as in `basketry run orders.csv --out {recipe_directory}`.")
    sources = {name: source for name in SECONDARY_INPUTS if (source := getattr(recipe.input, name))}
    resolved: dict[str, object] = {name: resolve_source(source) for name, source in sources.items()}
    settings = recipe.input.model_copy(update=resolved | {"events": list(map(resolve_source, recipe.input.events))})
    result = load_inputs(warehouse.connection, settings, scratch_directory, as_of, transient_sources)
    for line in result.format_summary():
        progress.say(line)
    [(first, last, has_purchases, has_live)] = warehouse.fetch_rows("""
        select min(occurred_at), max(occurred_at), bool_or(event_type = 'order'), exists (from live_events)
        from events""")
    task = recipe.task or DEFAULT_TASKS.get(result.layout, "next_basket" if last is None else "next_period")
    for name in [task] if isinstance(task, str) else task:
        _check_task(name, is_dated=last is not None, has_purchases=has_purchases, has_live=has_live and name == task)
    if recipe.audience_products and task == "forecast":
        raise UsageError("audience_products needs a task with lists. Add one, such as --task next_period.")
    _check_dates(recipe, as_of, first, last)
    record = {
        "layout": result.layout,
        "files": [{"path": str(path), "bytes": size} for path, size in result.file_sizes.items()],
        "rows_read": result.rows_read,
        "rows_kept": result.rows_kept,
        "left_out": result.excluded_counts,
        "noted": result.noted_counts,
    }
    settings = result.settings.model_copy(update=sources | {"events": recipe.input.events})
    return recipe.model_copy(update={"task": task, "input": settings}), record


def _check_task(task: str, is_dated: bool, has_purchases: bool, has_live: bool) -> None:
    if not is_dated and task in ("next_period", "session", "forecast"):
        raise InputError(f"The task {task} needs dates, and the events have none. Use --task next_basket or cart.")
    if not has_purchases and task != "session":
        raise InputError(f"The task {task} needs purchases, and the events hold none. For clicks, use --task session.")
    if has_live and task in ("next_period", "forecast"):
        raise UsageError("--live holds open carts or sessions. Add --task cart or --task session, or leave it out.")


def _check_dates(recipe: Recipe, as_of: date | None, first: datetime | None, last: datetime | None) -> None:
    if first is None or last is None:
        for name, value in {"--as-of": as_of, "max_age_days": recipe.max_age_days}.items():
            if value is not None:
                raise UsageError(f"{name} needs dates, and the events have none. Leave it out.")
        if recipe.audience_products:
            raise UsageError("audience_products needs dates, and the events have none. Leave it out.")
        if recipe.rules.unsold_days is not None:
            raise UsageError("rules.unsold_days needs dates, and the events have none. Leave it out.")
        return
    if as_of is not None and as_of <= first.date():
        raise UsageError(f"--as-of {as_of} leaves no events: the first is on {first.date()}.")
    # An export with days but no times is fresh until its last day ends.
    newest = last + timedelta(days=1) if last.time() == datetime.min.time() else last
    if recipe.max_age_days is not None and datetime.now() - newest > timedelta(days=recipe.max_age_days):
        raise StaleInputError(
            f"The latest event is from {last.date()}, more than max_age_days ({recipe.max_age_days:g}) ago. "
            "Check the export, or raise the limit in basketry.yml."
        )
