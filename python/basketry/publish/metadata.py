"""State that stages pass to each other. It is stored in the warehouse, so both change in one commit."""

import json
from typing import Any

from basketry.recipe import Recipe
from basketry.resources import get_default_memory_gb
from basketry.warehouse import DUCKDB_MEMORY_SHARE, Warehouse, quote_literal

TABLE = "journal"


class RunMetadata:
    """JSON values by name."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse

    def read(self, name: str) -> Any:
        if not self._has_table():
            return None
        rows = self._warehouse.fetch_rows(f"select value from {TABLE} where name = {quote_literal(name)}")
        return json.loads(rows[0][0]) if rows else None

    def write(self, **values: object) -> None:
        self._warehouse.execute(f"create table if not exists {TABLE} (name string, value string)")
        self._warehouse.delete_rows(TABLE, f"name in ({', '.join(map(quote_literal, values))})")
        self._warehouse.append_rows(TABLE, {"name": list(values), "value": list(map(json.dumps, values.values()))})

    def _has_table(self) -> bool:
        return TABLE in self._warehouse.list_tables() and "value" in self._warehouse.get_column_types(TABLE)


def apply_memory_limit(warehouse: Warehouse, recipe: Recipe) -> float:
    """Limit DuckDB to its share of memory_gb, and return memory_gb."""
    counts = RunMetadata(warehouse).read("input_counts") or {}
    memory_gb = recipe.memory_gb or get_default_memory_gb(counts.get("events", 0))
    warehouse.limit_memory(memory_gb * DUCKDB_MEMORY_SHARE)
    return memory_gb


def write_recipe_table(warehouse: Warehouse, recipe: Recipe, **overrides: object) -> None:
    """Replace the `recipe` table, with the effective memory_gb and as_of."""
    as_of = RunMetadata(warehouse).read("as_of") or recipe.as_of
    overrides |= {"memory_gb": apply_memory_limit(warehouse, recipe), "as_of": as_of}
    rows = [row for row in recipe.list_sql_rows() if row[0] not in overrides]
    rows += [(name, str(value)) for name, value in overrides.items() if value is not None]
    warehouse.execute("create table if not exists recipe (name string, value string)")
    warehouse.delete_rows("recipe")
    warehouse.append_rows("recipe", dict(zip(("name", "value"), zip(*rows, strict=True), strict=True)))
