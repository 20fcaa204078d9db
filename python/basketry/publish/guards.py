"""Checks that stop a command from publishing wrong lists."""

import re
from difflib import get_close_matches
from typing import Any

from basketry.errors import InputDropError, UsageError
from basketry.publish.layout import FORECASTS, LISTS, RELATED_PRODUCTS
from basketry.publish.run import Run
from basketry.recipe import Recipe
from basketry.warehouse import Warehouse, format_parquet_scan, quote_list, quote_literal

# In a very small shop, one or two records are a large share.
_MIN_DROP_COUNT = 3
_MIN_CATEGORY_SIMILARITY = 0.8
_LOAD_SETTINGS = ("engine", "task", "as_of", "max_age_days")
_SETTINGS_UNUSED_BY_BUILD = {"format_version", "memory_gb"}


def count_inputs(warehouse: Warehouse) -> dict[str, int]:
    """Counts over the whole input, so that an as_of in the past is not a drop."""
    return warehouse.fetch_records(
        "select count(*) as events, count(distinct user_id) as users, count(distinct product_id) as products "
        "from events"
    )[0]


def check_input_drop(warehouse: Warehouse, counts: dict[str, int], recipe: Recipe, current: Run | None) -> None:
    if current is None or not current.is_published:
        return
    drops = [
        f"{counts[name]:,} {name} against {previous:,}"
        for name, previous in current.record["input_counts"].items()
        if previous - counts[name] >= _MIN_DROP_COUNT and counts[name] < previous * (1 - recipe.max_input_drop)
    ]
    if drops and not _is_other_data_set(warehouse, recipe, current):
        raise InputDropError(
            f"The input has {', '.join(drops)} in the current run {current.run_id}: a drop of more than "
            f"max_input_drop ({recipe.max_input_drop:g}). Nothing was published. Check that the export is complete, "
            "or accept the change with --accept-input-drop."
        )


def _is_other_data_set(warehouse: Warehouse, recipe: Recipe, current: Run) -> bool:
    """Other paths, and no product in common with the current lists. A truncated export has some in common."""
    previous_paths = current.record.get("recipe", {}).get("input", {}).get("events")
    if recipe.input.events == previous_paths or not (current.directory / LISTS).exists():
        return False
    listed = f"select product_id from {format_parquet_scan(current.directory / LISTS)} where product_id is not null"
    return bool(
        warehouse.fetch_scalar(f"select exists ({listed}) and not exists (from events where product_id in ({listed}))")
    )


def check_blocked_entries(warehouse: Warehouse, recipe: Recipe) -> list[str]:
    """Refuse a near miss, and return a message for each other entry that matches nothing."""
    products = "select product_id from products union select product_id from events"
    categories = "select category from products union select department from products"
    rules, messages = recipe.rules, []
    for setting, sql, entries in [
        ("blocked_products", products, rules.blocked_products),
        ("blocked_categories", categories, rules.blocked_categories),
        ("pins.products", products, [name for pin in rules.pins for name in pin.products]),
        ("boosts.products", products, [name for boost in rules.boosts for name in boost.products]),
        ("boosts.categories", categories, [name for boost in rules.boosts for name in boost.categories]),
    ]:
        if not entries:
            continue
        known = {value for (value,) in warehouse.fetch_rows(sql) if value is not None}
        unmatched = [entry for entry in entries if entry not in known]
        by_key = {_normalize_entry(value): value for value in sorted(known)} if unmatched else {}
        for entry in unmatched:
            if matches := _find_likely_matches(warehouse, setting, entry, by_key):
                suggestion = ", ".join(f'"{match}"' for match in matches)
                raise UsageError(f'rules.{setting} has "{entry}", which matches nothing. Did you mean [{suggestion}]?')
            messages.append(f'rules.{setting} has "{entry}", which matches nothing in the input.')
    return messages


def _normalize_entry(text: str) -> str:
    """Ignores case, white space, and the leading zeros or trailing ".0" that a spreadsheet changes."""
    return "".join(text.casefold().split()).lstrip("0").removesuffix(".0")


def _find_likely_matches(warehouse: Warehouse, setting: str, entry: str, by_key: dict[str, str]) -> list[str]:
    key = _normalize_entry(entry)
    if key in by_key:
        return [by_key[key]]
    parts = [_normalize_entry(part) for part in re.split(r"[,;|]", entry)]
    words = [_normalize_entry(word) for word in entry.split()]
    if any(part in by_key for part in parts):
        return [by_key[part] for part in parts if part in by_key]
    if words and all(word in by_key for word in words):
        return [by_key[word] for word in words]
    if setting.endswith("categories"):
        return [by_key[match] for match in get_close_matches(key, by_key, n=1, cutoff=_MIN_CATEGORY_SIMILARITY)]
    # Ids that differ by one character are different products, so only a name is another likely match.
    named = f"select product_id from products where lower(name) = lower({quote_literal(entry)}) order by 1 limit 5"
    return [product_id for (product_id,) in warehouse.fetch_rows(named)]


def get_stage_settings(recipe: Recipe, stage: str) -> dict[str, Any]:
    """The settings that the result of `load` or `build` depends on."""
    if stage == "load":
        settings = recipe.dump_settings()
        inputs = {f"input.{name}": value for name, value in settings.get("input", {}).items()}
        return inputs | {name: settings.get(name) for name in _LOAD_SETTINGS}
    values: dict[str, list[str]] = {}
    for name, value in sorted(recipe.list_sql_rows()):
        if name not in _SETTINGS_UNUSED_BY_BUILD:
            values.setdefault(name, []).append(value)
    return values


def check_stage_settings(recipe: Recipe, stage: str, recorded: dict[str, Any] | None) -> None:
    if recorded is None:
        raise UsageError(f"Run `basketry {stage}` first: the warehouse has no record of that stage.")
    settings = get_stage_settings(recipe, stage)
    if changed := [name for name in settings | recorded if settings.get(name) != recorded.get(name)]:
        raise UsageError(
            f"The recipe's {', '.join(changed)} changed after the last `basketry {stage}`. "
            f"Run `basketry {stage}` again, or `basketry refresh` or `basketry run`."
        )


def check_rollback_target(warehouse: Warehouse, recipe: Recipe, target: Run) -> None:
    """Refuse a run that was made before a block or an opt-out that is in the recipe now."""
    rules = target.record.get("recipe", {}).get("rules", {})
    for setting in ("blocked_products", "blocked_categories"):
        if added := sorted(set(getattr(recipe.rules, setting)) - set(rules.get(setting, ()))):
            raise UsageError(
                f'The run {target.run_id} was made without "{added[0]}" in rules.{setting}, so it may recommend it. '
                "Remove that entry from the recipe to roll back."
            )
    for name in (LISTS, FORECASTS):
        if recipe.opted_out_users and (target.directory / name).exists():
            user_id = warehouse.fetch_scalar(
                f"select min(user_id) from {format_parquet_scan(target.directory / name)} "
                f"where user_id in (select unnest({quote_list(recipe.opted_out_users)}))"
            )
            if user_id is not None:
                raise UsageError(
                    f'The run {target.run_id} has lists for "{user_id}", who is in opted_out_users. '
                    "Run `basketry erase` for that user first."
                )


def describe_publication(warehouse: Warehouse, run: Run, recipe: Recipe) -> list[str]:
    """What the run published, and for a task without lists, the cause."""
    lines = [f"Published run {run.run_id}."]
    counts: dict[str, int] = {}
    if (run.directory / LISTS).exists():
        scan = format_parquet_scan(run.directory / LISTS)
        task_column = "task" if "task" in warehouse.get_column_types(scan) else quote_literal(recipe.tasks[0])
        for task, row_count, user_count in warehouse.fetch_rows(
            f"select {task_column}, count(*), count(distinct user_id) from {scan} group by 1 order by 1"
        ):
            counts[task] = row_count
            lines.append(f"  {task}: {row_count:,} recommendations for {user_count:,} users")
    for task in recipe.tasks:
        if task not in counts and task != "forecast":
            is_live = task in ("cart", "session")
            cause = "the input has no user with an id and a purchase, or the rules leave no product"
            if is_live:
                cause = f"they are made for the open {task}s of --live FILE; `basketry recommend` answers single ones"
            lines.append(f"  {task}: no lists, because {cause}")
    for name in (FORECASTS, RELATED_PRODUCTS):
        if (path := run.directory / name).exists():
            row_count = warehouse.fetch_scalar(f"select count(*) from {format_parquet_scan(path)}")
            lines.append(f"  {path.stem}: {row_count:,} rows")
    return lines
