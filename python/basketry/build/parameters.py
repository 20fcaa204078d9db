"""The build parameters that shape features. They are saved with the rankers, and `refresh` reuses them."""

from basketry.warehouse import Warehouse

_PLAN_COLUMNS = (
    *("period_days", "user_groups", "min_pair_baskets", "paired_periods"),
    *("knows_gap", "knows_hour", "knows_order", "uses_signals"),
)
_TASK_COLUMNS = ("candidate_budget", "seed_count", "neighbour_count")


def read_build_parameters(warehouse: Warehouse) -> list[tuple[str | None, str, str]]:
    """Rows for the source `build_parameters`: the task (or None), the name and the value."""
    selects = [f"select null, '{name}', {name}::varchar from plan" for name in _PLAN_COLUMNS]
    selects += [f"select task, '{name}', {name}::varchar from task_plans" for name in _TASK_COLUMNS]
    selects.append("select null, slot, attribute from attribute_slots")
    return warehouse.fetch_rows(" union all ".join(selects) + " order by all")
