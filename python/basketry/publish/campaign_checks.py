"""Refusing campaign rules that the input can't support, before anything is built."""

import re

from basketry.errors import UsageError
from basketry.recipe import Recipe
from basketry.warehouse import Warehouse


def check_campaign_inputs(warehouse: Warehouse, recipe: Recipe) -> None:
    rules = recipe.rules
    dates = "dated events", "from events where occurred_at is not null"
    prices = "prices", "select 1 from products where price > 0 union all select 1 from events where price > 0"
    costs = "a column cost in the products file", "from products where cost is not null"
    for setting, is_set, (requirement, sql) in [
        ("boosts with dates", any(entry.starts_on or entry.ends_on for entry in rules.boosts), dates),
        ("pins with dates", any(entry.starts_on or entry.ends_on for entry in rules.pins), dates),
        ("recent_purchase_days", rules.recent_purchase_days, dates),
        ("rotate_after_runs", rules.rotate_after_runs, dates),
        ("revenue_weight", rules.revenue_weight, prices),
        ("margin_weight", rules.margin_weight, prices),
        ("margin_weight", rules.margin_weight, costs),
    ]:
        if is_set and not warehouse.fetch_scalar(f"select exists ({sql})"):
            raise UsageError(f"rules.{setting} needs {requirement}, and the input has none. Remove the setting.")
    if (rules.rotate_after_runs or 0) > recipe.history.max_runs:
        raise UsageError(
            f"rules.rotate_after_runs is {rules.rotate_after_runs}, but only {recipe.history.max_runs} runs are "
            "retained. Raise history.max_runs."
        )


def check_reason_templates(templates: dict[str, str], defaults: list[tuple[str, ...]]) -> None:
    """`defaults` are the rows of the model reason_templates."""
    placeholders = {code: [f"{{{name}}}" for name in names if name] for code, *names, _ in defaults}
    for code, text in templates.items():
        if code not in placeholders:
            raise UsageError(
                f'rules.reason_templates has the unknown code "{code}". Choose from {", ".join(sorted(placeholders))}.'
            )
        for placeholder in re.findall(r"\{\w*\}", text):
            if placeholder not in placeholders[code]:
                raise UsageError(
                    f"rules.reason_templates.{code} has the unknown parameter {placeholder}. "
                    f"Its parameters are: {', '.join(placeholders[code]) or 'none'}."
                )
