"""Which columns are features of a task."""

from dataclasses import dataclass

from basketry.build.custom_models import is_candidate_source
from basketry.build.graph import Graph, Node
from basketry.errors import UsageError
from basketry.warehouse import Warehouse

KEYS = ("query_id", "snapshot_id", "user_key", "segment_key", "product_key", "group_key")
_NUMERIC_TYPES = ("int", "float", "double", "decimal", "boolean")
_EVENT_VIEWS = {"history", "population", "cart_events", "queries"}


@dataclass(frozen=True)
class Feature:
    name: str
    model: str
    column: str
    group: str
    grain: tuple[str, ...]
    # Whether the model's query_id is that of the query's profile.
    is_profile: bool = False
    is_custom: bool = False
    # For a model keyed by group_key: the column of product_slots that it is joined on.
    slot: str | None = None

    @property
    def is_user_level(self) -> bool:
        """Whether it describes the user alone."""
        return set(self.grain) <= {"query_id", "snapshot_id", "user_key"} and (self.is_profile or self.is_custom)

    @property
    def alias(self) -> str:
        return self.model if self.slot is None else f"{self.model}_{self.slot}"


def find_features(warehouse: Warehouse, graph: Graph, task: str) -> list[Feature]:
    """Every column, other than a key, of every model that has a grain and that the task uses."""
    used = {name for (name,) in warehouse.fetch_rows(f"select model from model_tasks where task = '{task}'")}
    sources = {name for (name,) in warehouse.fetch_rows(f"select source from source_quotas where task = '{task}'")}
    slot_labels = {slot: slot for slot in warehouse.get_column_types("product_slots") if slot != "product_key"}
    slot_labels |= dict(warehouse.fetch_rows("select slot, attribute from attribute_slots where owner = 'product'"))
    features = []
    for name in sorted(graph.select_buildable(graph.nodes)):
        node = graph.nodes[name]
        if node.is_custom and not is_candidate_source(node):
            columns = warehouse.get_column_types(node.relation)
            grain = find_custom_grain(warehouse, graph, node)
            is_profile = _is_custom_profile_model(graph, node, task)
        elif "grain" in node.meta and (name in used or node.partition_scope is None):
            columns = warehouse.get_column_types(node.relation)
            grain, is_profile = tuple(node.meta["grain"]), node.partition_scope == "profile"
        else:
            continue
        for column, data_type in columns.items():
            is_unused_rank = name == "candidates" and column != "votes" and column.removesuffix("_rank") not in sources
            if (
                column in (*KEYS, "slot", *node.meta.get("non_features", ()))
                or column.endswith("_key")
                or is_unused_rank
            ):
                continue
            _check_feature_column(name, column, data_type)
            for slot in node.meta.get("slots", slot_labels) if "group_key" in grain else [None]:
                label = f"{name}.{column}" + (f"[{slot_labels[slot]}]" if slot else "")
                group = node.meta.get("group", name)
                features.append(Feature(label, name, column, group, grain, is_profile, node.is_custom, slot))
    return features


def drop_empty_features(warehouse: Warehouse, graph: Graph, features: list[Feature]) -> list[Feature]:
    """Leave out the features of empty tables and of slots that no product fills, so that they aren't joined."""
    tables = {feature.model for feature in features if graph.nodes[feature.model].kind != "view"}
    empty = {name for name in tables if not warehouse.fetch_rows(f"select 1 from {graph.nodes[name].relation} limit 1")}
    slots = {None, *(slot for (slot,) in warehouse.fetch_rows("select distinct slot from product_groups"))}
    return [feature for feature in features if feature.model not in empty and feature.slot in slots]


def depends_on_cart(graph: Graph, name: str) -> bool:
    """Whether a model's rows differ between the queries of one profile."""
    return "cart_events" in _list_feature_lineage(graph, name)


def find_custom_grain(warehouse: Warehouse, graph: Graph, node: Node) -> tuple[str, ...]:
    """A custom model is joined on whichever keys it has."""
    grain = tuple(key for key in KEYS if key in warehouse.get_column_types(node.relation))
    lineage = _list_feature_lineage(graph, node.name)
    if not grain:
        raise UsageError(
            f"The model {node.name} has no key to join on. Select query_id or snapshot_id, with product_key if it is "
            "about products; or make it ephemeral if only other models read it."
        )
    if _EVENT_VIEWS & lineage and not {"query_id", "snapshot_id"} & set(grain):
        raise UsageError(
            f"The model {node.name} reads events but has neither query_id nor snapshot_id, so it would mix the "
            "future into the past. Group by one of them."
        )
    for view in sorted({"history", "cart_events"} & lineage) if "query_id" not in grain else ():
        raise UsageError(
            f"The model {node.name} reads {view} but has no query_id, so one query would see another's future. "
            "Group by query_id, or read population."
        )
    keys = ", ".join(grain)
    if warehouse.fetch_rows(f"select 1 from {node.relation} group by {keys} having count(*) > 1 limit 1"):
        raise UsageError(f"The model {node.name} has several rows for one {keys}. Group by those keys.")
    return grain


def _list_feature_lineage(graph: Graph, name: str) -> set[str]:
    """The model's ancestors, as far as the views that features read."""
    lineage = {name}
    for ancestor in reversed(graph.topological_order):
        node = graph.nodes[ancestor]
        if ancestor in lineage and (node.is_custom or node.is_under("models/features", "models/candidates")):
            lineage.update(node.parents)
    return lineage


def _is_custom_profile_model(graph: Graph, node: Node, task: str) -> bool:
    """A query and its profile have the same history, so the profile's row serves wherever a request needs it."""
    if depends_on_cart(graph, node.name):
        return False
    reads_profiles = any(
        graph.nodes[name].partition_scope == "profile" for name in _list_feature_lineage(graph, node.name)
    )
    return reads_profiles or task in graph.variables["live_tasks"]


def _check_feature_column(model: str, column: str, data_type: str) -> None:
    is_numeric = any(name in data_type for name in _NUMERIC_TYPES) and not data_type.endswith(("]", ")", "interval"))
    if not (is_numeric or data_type.startswith("decimal")) or not column.isidentifier():
        raise UsageError(
            f'The column "{column}" of the model {model} can\'t be a feature. A feature is a number or a boolean with '
            "a plain name: rename or cast it, or leave it out."
        )
