"""The SQL and the Parquet files with which `replay` computes the custom features that depend on the cart."""

from typing import Any

from basketry.build.features import depends_on_cart
from basketry.build.graph import Graph
from basketry.serve.writer import TableWriter

# The request provides the rows of these models.
_REQUEST_MODELS = ("cart_events", "queries", "scored_queries", "candidates")


def export_replay(writer: TableWriter, graph: Graph, models: set[str]) -> dict[str, Any] | None:
    """The steps that make `models`, parents first. Each has `sql`, a `file`, or rows from the request."""
    if not models:
        return None
    warehouse, needed, steps = writer.warehouse, {*models, "profiles"}, []
    for name in reversed(graph.topological_order):
        node = graph.nodes[name]
        if name not in needed:
            continue
        is_replayed = depends_on_cart(graph, name) or node.partition_scope == "query" or node.kind == "ephemeral"
        if is_replayed and name not in _REQUEST_MODELS:
            needed.update(set(node.parents) - {"query_ranges", "key_ranges"})
        if node.kind == "ephemeral":
            continue
        step: dict[str, Any] = {"name": name, "relation": node.relation}
        step["columns"] = warehouse.get_column_types(node.relation)
        if name not in _REQUEST_MODELS:
            step |= {"sql": node.sql} if is_replayed else {"file": _export_parquet(writer, step)}
        steps.append(step)
    return {"database": warehouse.fetch_scalar("select current_database()"), "steps": steps[::-1]}


def _export_parquet(writer: TableWriter, step: dict[str, Any]) -> str:
    """Today's rows. Personal rows get a user_id, by which `basketry erase` finds them."""
    columns, file_name = step["columns"], f"{step['name']}.parquet"
    conditions = ["snapshot_id = 0"] if "snapshot_id" in columns else ["true"]
    sql, order = f"select * from {step['relation']}", ""
    if "query_id" in columns:
        users = "(select profile_id as query_id, user_id from profiles where snapshot_id = 0)"
        sql, order = f"{sql} inner join {users} using (query_id)", "order by query_id"
    elif "user_key" in columns and "user_id" not in columns:
        sql += " left join (select user_key, visitor_id as user_id from user_index) using (user_key)"
    if {"query_id", "user_key", "user_id"} & columns.keys():
        conditions.append(f"coalesce(user_id not in ({writer.opted_out}), true)")
    writer.warehouse.write_parquet(f"{sql} where {' and '.join(conditions)} {order}", writer.directory / file_name)
    return file_name
