"""The dbt project's models and sources, with their compiled SQL and dependencies."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

CUSTOM_MODELS = "workspace/models"


@dataclass(frozen=True)
class Node:
    name: str
    # The model's directory, such as "models/features/product", or for a source "sources/" and its group.
    directory: str
    # "source", or the model's materialization.
    kind: str
    schema: str
    parents: list[str] = field(default_factory=list)
    meta: dict[str, Any] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    description: str = ""
    # Each declared column's description, data_type and meta.
    columns: dict[str, dict[str, Any]] = field(default_factory=dict)
    checksum: str = ""
    sql: str = ""

    @classmethod
    def from_dbt(cls, node: Any) -> Node:
        columns = {
            name: {"description": column.description, "data_type": column.data_type, "meta": dict(column.config.meta)}
            for name, column in node.columns.items()
        }
        shared = {"name": node.name, "schema": node.schema, "description": node.description, "columns": columns}
        if node.resource_type == "source":
            return cls(directory=f"sources/{node.source_name}", kind="source", **shared)
        return cls(
            directory=Path(node.original_file_path).parent.as_posix(),
            kind=node.config.materialized,
            parents=sorted({parent.rsplit(".", 1)[1] for parent in node.depends_on.nodes}),
            meta=dict(node.config.meta),
            tags=list(node.tags),
            checksum=node.checksum.checksum,
            sql=node.compiled_code or "",
            **shared,
        )

    @property
    def relation(self) -> str:
        return f"{self.schema}.{self.name}"

    @property
    def partition_scope(self) -> str | None:
        """The same rule as the macro get_partition_scope."""
        return self.meta.get("partition_by") or ("all" if "tasks" in self.meta else None)

    @property
    def is_custom(self) -> bool:
        return self.is_under(CUSTOM_MODELS)

    def is_under(self, *directories: str) -> bool:
        return any(f"{self.directory}/".startswith(f"{directory}/") for directory in directories)


@dataclass(frozen=True)
class Graph:
    nodes: dict[str, Node]
    # The project's vars.
    variables: dict[str, Any]

    @classmethod
    def from_json(cls, text: str) -> Graph:
        content = json.loads(text)
        return cls({name: Node(**node) for name, node in content["nodes"].items()}, content["variables"])

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def get_task_declaration(self, task: str) -> dict[str, Any]:
        declaration: dict[str, Any] = self.nodes[f"{task}_queries"].meta["task"]
        return declaration

    def select_under(self, *directories: str) -> set[str]:
        return {node.name for node in self.nodes.values() if node.is_under(*directories)}

    def select_tagged(self, tag: str) -> set[str]:
        return {node.name for node in self.nodes.values() if tag in node.tags}

    def select_upstream(self, names: Iterable[str]) -> set[str]:
        """These nodes and all that they depend on."""
        selected = set(names)
        for name in reversed(self.topological_order):
            if name in selected:
                selected.update(self.nodes[name].parents)
        return selected

    def select_downstream(self, names: Iterable[str]) -> set[str]:
        """These nodes and all that depend on them."""
        selected = set(names)
        for name in self.topological_order:
            if not selected.isdisjoint(self.nodes[name].parents):
                selected.add(name)
        return selected

    def select_buildable(self, names: Iterable[str]) -> set[str]:
        """Those of the nodes that become a table or view."""
        return {name for name in names if self.nodes[name].kind not in ("source", "ephemeral")}

    @cached_property
    def topological_order(self) -> list[str]:
        return list(TopologicalSorter({name: self.nodes[name].parents for name in sorted(self.nodes)}).static_order())
