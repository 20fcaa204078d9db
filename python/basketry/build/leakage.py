"""The rule that keeps the future out: features and candidates see events only through history and population."""

import json
from collections.abc import Iterator
from typing import Any

from basketry.build.graph import CUSTOM_MODELS, Graph
from basketry.errors import UsageError
from basketry.warehouse import Warehouse, quote_literal

GUARDED_DIRECTORIES = ("models/features", "models/candidates", CUSTOM_MODELS)
# The views of events, and tables that say nothing of what happened after any cutoff.
GATEWAYS = frozenset(
    {"history", "population", "cart_events", "queries", "snapshots", "snapshot_periods", "known_promotions"}
    | {"settings", "plan", "task_plans", "model_tasks", "key_ranges", "query_ranges"}
    | {"catalogue", "product_groups", "product_slots", "user_segments", "excluded_products", "stg_attributes"}
)
# Which training queries get candidates depends on their labels. That selects rows and changes no value, but only as
# long as no feature of a whole query is derived from it. Campaign rules add candidates by the recipe and past sales.
_BUILT_IN_GATEWAYS = frozenset({"scored_queries", "campaign_candidates"})
_REMEDY = "A feature may see events only through ref('history'), ref('population') and ref('cart_events')."


def check_lineage(graph: Graph) -> None:
    guarded = graph.select_under(*GUARDED_DIRECTORIES)
    allowed = guarded | GATEWAYS | graph.select_under("sources/fitted")
    for name in sorted(guarded):
        node = graph.nodes[name]
        if forbidden := sorted(set(node.parents) - allowed - (set() if node.is_custom else _BUILT_IN_GATEWAYS)):
            raise UsageError(f"The model {name} reads {forbidden[0]}, which knows the future. {_REMEDY}")


def check_table_references(warehouse: Warehouse, graph: Graph, name: str) -> None:
    """Refuse a table that a custom model names without ref(), which the lineage can't show."""
    node = graph.nodes[name]
    declared = set(node.parents)
    for parent in reversed(graph.topological_order):
        if parent in declared and graph.nodes[parent].kind == "ephemeral":
            declared.update(graph.nodes[parent].parents)
    if undeclared := sorted(list_table_references(warehouse, node.sql) - declared):
        raise UsageError(f"The model {name} names the table {undeclared[0]} without ref(). {_REMEDY}")


def list_table_references(warehouse: Warehouse, sql: str) -> set[str]:
    """The tables and views that a select statement names, in lower case."""
    tree = json.loads(warehouse.fetch_scalar(f"select json_serialize_sql({quote_literal(sql)})"))
    tables = {part["table_name"].lower() for part in _walk_tree(tree) if part.get("type") == "BASE_TABLE"}
    ctes = {entry["key"].lower() for part in _walk_tree(tree) for entry in part.get("cte_map", {}).get("map", [])}
    return tables - ctes


def _walk_tree(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    for child in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from _walk_tree(child)
