"""The tables that each kind of context model reads. `context` has the code that reads them."""

from collections.abc import Mapping
from typing import Any

from basketry.build.graph import Graph
from basketry.serve.writer import TableWriter


def export_context_tables(writer: TableWriter, graph: Graph, plan: Mapping[str, Any]) -> None:
    """Write the tables of the task's context models, and record each model's table under its key `table`."""
    for name, model in plan["context"].items():
        is_per_kind = model["kind"] == "baskets" and graph.nodes[model["index"]].partition_scope != "profile"
        model["table"] = table = f"{name}.{plan['basket_kind']}" if is_per_kind else name
        scores = sorted({entry["score"] for entry in model["columns"].values() if "score" in entry})
        if table in writer.tables:
            continue
        match model["kind"]:
            case "same_group":
                writer.write_table(table, "product_groups", "product_key", "group_key")
            case "pairs":
                relation = f"{model['pairs']} where snapshot_id = 0"
                writer.write_table(table, relation, model.get("key", "product_key"), "other_key", scores)
            case "embedding":
                for column in scores:
                    _export_vectors(writer, "product_vectors", column)
            case "user_embedding":
                _export_vectors(writer, "product_vectors", "factors")
                _export_vectors(writer, "user_vectors", "factors")
            case "baskets" if is_per_kind:
                _export_baskets(writer, table, model, plan["basket_kind"], scores)
            case "baskets":
                writer.write_profile_table(table, model["index"], "product_key", ["basket_key", "weight", *scores])


def _export_vectors(writer: TableWriter, source: str, column: str) -> None:
    name, relation = f"{source}.{column}", f"(from {source} where snapshot_id = 0)"
    if name in writer.tables:
        return
    dimension = writer.warehouse.fetch_scalar(f"select max(len({column})) from {relation}") or 1
    columns = {str(index): f"{column}[{index}]" for index in range(1, dimension + 1)}
    if source == "product_vectors":
        writer.write_dense_table(name, relation, "product_key", columns)
    else:
        profiles = "(select profile_id as query_id, user_key from profiles where snapshot_id = 0)"
        writer.write_profile_table(name, f"{relation} inner join {profiles} using (user_key)", "0", columns)


def _export_baskets(writer: TableWriter, name: str, model: Mapping[str, Any], kind: str, scores: list[str]) -> None:
    """Baskets are renumbered from 1 in the order of their keys, which break ties."""
    index = f"(from {model['index']} where snapshot_id = 0 and basket_kind = '{kind}')"
    numbers = f"""(
        select basket_key, row_number() over (order by basket_key) as basket_number
        from (select distinct basket_key from {index})
    )"""
    join = f"inner join {numbers} using (basket_key)"
    writer.write_table(name, f"{index} {join}", "product_key", "basket_number", ["weight"])
    writer.write_table(f"{name}.lines", f"{model['lines']} {join}", "basket_number", "product_key", scores)
