"""What a run stores for the request path: today's snapshot of the tables that its lists need, and the declarations."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from basketry.build.features import Feature, depends_on_cart
from basketry.build.graph import Graph
from basketry.serve.arrays import FORMAT_VERSION, MANIFEST
from basketry.serve.export_context import export_context_tables
from basketry.serve.export_replay import export_replay
from basketry.serve.request import CONTEXT_COLUMNS, EVENT_TYPES, RELATION_REASONS
from basketry.serve.writer import TableWriter
from basketry.training.scoring import MAX_COLD_START_ORDERS
from basketry.warehouse import Warehouse, quote_list

_PROFILES = "(select profile_id as query_id, * from profiles where snapshot_id = 0)"


def export_arrays(
    warehouse: Warehouse, graph: Graph, features: Mapping[str, Sequence[Feature]], timezone: str | None, directory: Path
) -> None:
    """`features` has each task's trained features, in the rankers' order."""
    writer, variables = TableWriter(warehouse, directory), graph.variables
    sources = [*variables["shared_sources"], *variables["profile_sources"], "custom", *variables["pair_sources"]]
    templates = warehouse.fetch_records("select * from reason_templates order by reason_code")
    # By model, its grain and the columns to export. The keys of user_product_counts are the user's purchases.
    grains: dict[str, tuple[str, ...]] = {"user_product_counts": ("query_id", "product_key")}
    columns: dict[str, set[str]] = defaultdict(set, user_product_counts=set())
    tasks = {task: _describe_task(warehouse, graph, task, features[task]) for task in features}
    for task, plan in tasks.items():
        for feature, entry in zip(features[task], plan["features"], strict=True):
            if entry["origin"] == "table":
                grains[entry["table"]] = feature.grain
                columns[entry["table"]].add(feature.column)
        for model, column in _list_declared_columns(graph, plan):
            if "kind" not in graph.nodes[model].meta:
                grains[model] = tuple(graph.nodes[model].meta["grain"])
                columns[model].add(column)
        _export_task_tables(writer, task, plan)
        export_context_tables(writer, graph, plan)
    for name, grain in grains.items():
        _export_features(writer, name, grain, sorted(columns[name]))
    _export_products(writer, [row["reason_code"] for row in templates])
    _export_users(writer, [row["reason_code"] for row in templates])
    _export_candidates(writer, sources)
    if warehouse.fetch_scalar("select has_campaign_rules from settings"):
        _export_campaign_tables(writer)
    replayed = {entry["table"] for plan in tasks.values() for entry in plan["features"] if entry["origin"] == "replay"}
    manifest = {
        "format_version": FORMAT_VERSION,
        "settings": warehouse.fetch_record("settings") | warehouse.fetch_record("plan"),
        "max_cold_start_orders": MAX_COLD_START_ORDERS,
        "timezone": timezone,
        "first_profile": writer.first_profile,
        "variables": variables,
        "sources": sources,
        "reason_templates": templates,
        "tasks": tasks,
        "precomputed_models": list(grains),
        "replay": export_replay(writer, graph, replayed),
        "tables": writer.tables,
        "strings": writer.strings,
    }
    (directory / MANIFEST).write_text(json.dumps(manifest, default=str), encoding="utf-8")


def _describe_task(warehouse: Warehouse, graph: Graph, task: str, features: Sequence[Feature]) -> dict[str, Any]:
    is_task = f"task = '{task}'"
    context = {}
    for (name,) in warehouse.fetch_rows(f"select model from model_tasks where {is_task} order by 1"):
        if "kind" in (node := graph.nodes[name]).meta:
            aggregates = {column: entry["meta"] for column, entry in node.columns.items()}
            context[name] = node.meta | {"columns": aggregates}
    lists = warehouse.fetch_records(
        f"from lists inner join published_strategies using (task, list) where {is_task} order by list_number"
    )
    return warehouse.fetch_records(f"from task_plans where {is_task}")[0] | {
        "declaration": graph.get_task_declaration(task),
        "quotas": dict(warehouse.fetch_rows(f"select source, quota from source_quotas where {is_task} order by 1")),
        "lists": {row["list"]: row for row in lists},
        "context": context,
        "features": [_describe_feature(graph, feature) for feature in features],
    }


def _describe_feature(graph: Graph, feature: Feature) -> dict[str, Any]:
    node, table = graph.nodes[feature.model], feature.model
    if table in ("candidates", "query_context"):
        origin = table
    elif "kind" in node.meta and not node.is_custom:
        origin = "context"
    elif depends_on_cart(graph, table):
        origin = "replay"
    else:
        origin = "table"
        # A row that names both a product and a group counts only in the slot that holds that group.
        table += f".{feature.slot}" if {"product_key", "group_key"} <= set(feature.grain) else ""
    key = "product_key" if "product_key" in feature.grain else feature.slot
    return {"origin": origin, "table": table, "column": feature.column, "key": key, "slot": feature.slot}


def _list_declared_columns(graph: Graph, plan: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The models and columns that the task's strategies in use and its cart aggregates read."""
    names = {"best_sellers", *(row["strategy"] for row in plan["lists"].values())}
    names |= {"cold_start"} if "gated_ensemble" in names else set()
    strategies = [declared for name, declared in graph.variables["strategies"].items() if name in names]
    columns = [tuple(column.split(".")) for declared in strategies for tier in declared["tiers"] for column in tier]
    aggregates = [entry for model in plan["context"].values() for entry in model["columns"].values()]
    return [*columns, *((entry["source"], entry["score"]) for entry in aggregates if "source" in entry)]


def _export_features(writer: TableWriter, name: str, grain: Sequence[str], columns: Sequence[str]) -> None:
    model, _, slot = name.partition(".")
    key = next((key for key in ("product_key", "group_key") if key in grain), "0")
    conditions = ["snapshot_id = 0"] if "snapshot_id" in grain else ["true"]
    conditions += [f"(product_key, group_key) in (select (product_key, {slot}) from product_slots)"] if slot else []
    relation = f"(from {model} where {' and '.join([*conditions, f'{key} >= 0'])})"
    user_keys = [key for key in ("query_id", "user_key", "segment_key") if key in grain]
    if not user_keys:
        writer.write_dense_table(name, relation, key, columns)
    elif user_keys == ["segment_key"]:
        writer.write_table(name, f"{relation} where segment_key >= 0", "segment_key", key, columns)
        writer.tables[name]["owner"] = "segment"
    else:
        profiles = f"(select query_id, user_key, segment_key from {_PROFILES})"
        join = "" if user_keys == ["query_id"] else f" inner join {profiles} using ({', '.join(user_keys)})"
        writer.write_profile_table(name, relation + join, key, columns)


def _export_products(writer: TableWriter, reason_codes: Sequence[str]) -> None:
    slots = [slot for slot in writer.warehouse.get_column_types("product_slots") if slot != "product_key"]
    ranks = """(
        select product_key, row_number() over (order by varied_rank nulls last, best_seller_score desc, product_key)
            as fallback_rank
        from product_ranks where snapshot_id = 0
    )"""
    columns = {name: name for name in ("variant_key", "category_key", "fallback_rank", "first_parameter", *slots)}
    relation = f"""
        (select product_key, variant_key, category_key from catalogue)
        left join product_slots using (product_key) left join {ranks} using (product_key)
        left join product_reasons using (product_key)
    """
    columns |= {"reason_code": _format_index("reason_code", reason_codes)}
    writer.write_dense_table("products", relation, "product_key", columns, "int32")
    writer.write_id_table("product_ids", "catalogue", "product_id", ["product_key"])
    for column in ("product_id", "name", "category"):
        writer.write_product_strings(column)
    groups = "(from product_groups where slot in ('category', 'department'))"
    writer.write_id_table(
        "group_ids", f"(select distinct slot, value, group_key from {groups})", "slot || ':' || value", ["group_key"]
    )
    # Group 0 is the whole catalogue.
    members = f"(select product_key, group_key from {groups} union all select product_key, 0 from catalogue)"
    relation = f"{members} inner join {ranks} using (product_key)"
    writer.write_table("fallback_products", relation, "group_key", "fallback_rank", ["product_key"], "int32")
    relation = """
        related_products inner join (select product_id, product_key from catalogue) using (product_id)
        inner join (select product_id as related_product_id, product_key as other_key from catalogue)
            using (related_product_id)
    """
    columns = {"relation": _format_index("relation", list(RELATION_REASONS)), "rank": "rank", "score": "score"}
    writer.write_table("related_products", relation, "product_key", "other_key", columns)
    numeric = [column for column in writer.warehouse.get_column_types("step_weights") if column != "event_type"]
    key = f"steps_ago * {len(EVENT_TYPES)} + {_format_index('event_type', EVENT_TYPES)}"
    writer.write_table("step_weights", "step_weights", "size", key, numeric)


def _export_users(writer: TableWriter, reason_codes: Sequence[str]) -> None:
    # A user without history has the profile of their segment. Owner 0 is that of an unknown user.
    relation = f"""(
        select users.visitor_id, coalesce(own.profile_id, shared.profile_id) - {writer.first_profile} as profile,
            own.profile_id is not null as has_own_profile
        from user_index as users
        left join user_segments as segments using (user_key)
        left join {_PROFILES} as own on users.user_key = own.user_key
        inner join (from {_PROFILES} where user_key = 0) as shared
            on coalesce(segments.segment_key, 0) = shared.segment_key
        where not users.is_guest and users.visitor_id not in ({writer.opted_out})
    )"""
    writer.write_id_table("user_ids", relation, "visitor_id", ["profile", "has_own_profile"])
    writer.write_profile_table("profiles", _PROFILES, "0", ["segment_key", "order_count"], "int32")
    writer.write_profile_table("user_exclusions", "user_exclusions", "product_key")
    writer.write_profile_table("usual_quantities", "usual_quantities", "product_key", ["usual_quantity"])
    columns = {"reason_code": _format_index("reason_code", reason_codes)}
    columns |= {name: name for name in ("first_parameter", "second_parameter")}
    writer.write_profile_table("user_product_reasons", "user_product_reasons", "product_key", columns, "int32")


def _export_candidates(writer: TableWriter, sources: Sequence[str]) -> None:
    columns = {"source": _format_index("source", sources), "source_rank": "source_rank"}
    segments = "(select distinct segment_key as profile_segment from profiles)"
    relation = f"shared_candidates, {segments} where snapshot_id = 0 and coalesce(segment_key = profile_segment, true)"
    writer.write_table("shared_candidates", relation, "profile_segment", "product_key", columns, "int16")
    relation = "baseline_products where snapshot_id = 0"
    writer.write_table("baseline_products", relation, "0", "top_rank", ["product_key"], "int32")
    writer.write_profile_table("profile_candidates", "profile_candidates", "product_key", columns, "int16")


def _export_campaign_tables(writer: TableWriter) -> None:
    relation = "product_adjustments where snapshot_id = 0"
    writer.write_dense_table(
        "product_adjustments", relation, "product_key", ["boost_factor", "value_factor", "pin_rank"]
    )
    writer.write_table("campaign_candidates", f"{relation} and is_candidate", "0", "product_key")
    writer.write_profile_table("recent_purchases", "recent_purchases", "product_key")
    for task, name in writer.warehouse.fetch_rows("select task, list from lists where not is_set"):
        relation = f"(from rotated_products where task = '{task}' and list = '{name}')"
        writer.write_profile_table(f"{task}.{name}.rotated", relation, "product_key")


def _export_task_tables(writer: TableWriter, task: str, plan: Mapping[str, Any]) -> None:
    """For a task without a cart: each profile's seeds, and the context and sets of its first live query."""
    if "seeds" not in plan["declaration"]:
        return
    writer.write_profile_table(f"{task}.seeds", plan["declaration"]["seeds"], "steps_ago", ["product_key"], "int32")
    queries = f"""(
        select profile_id as query_id, query_id as live_id, {", ".join(CONTEXT_COLUMNS)} from query_index
        where task = '{task}' and fold = 'live'
        qualify row_number() over (partition by profile_id order by query_index.query_id) = 1
    )"""
    is_announced = "(select has_live_orders from plan)"
    writer.write_profile_table(f"{task}.context", f"(from {queries} where {is_announced})", "0", CONTEXT_COLUMNS)
    for name in (name for name, row in plan["lists"].items() if row["is_set"]):
        entries = f"(select * rename (query_id as live_id) from live_lists where list = '{name}')"
        relation, columns = f"{queries} inner join {entries} using (live_id)", ["list_rank", "score", "probability"]
        writer.write_profile_table(f"{task}.{name}", relation, "coalesce(product_key, 0)", columns)


def _format_index(column: str, values: Sequence[str]) -> str:
    return f"(list_position({quote_list(values)}, {column}) - 1)"
