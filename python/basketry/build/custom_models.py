"""The workspace's own models. dbt runs them, in a small project with a stub for each model that they name."""

import re
import shutil
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from basketry.build.dbt_runner import DbtRunner
from basketry.build.graph import CUSTOM_MODELS, Graph, Node
from basketry.errors import UsageError

_PARTS = ("profiles.yml", "macros", "models/sources.yml", "models/columns.md")
_PROJECT_FILE = f"""
name: basketry
profile: basketry
model-paths: [models, {CUSTOM_MODELS}]
flags: {{send_anonymous_usage_stats: false}}
models: {{basketry: {{+materialized: table, +persist_docs: {{relation: true, columns: true}}}}}}
"""
_COMMENT_PATTERN = re.compile(r"--[^\n]*|/\*.*?\*/|\{#.*?#\}", re.DOTALL)
# Conditions that select the rows whose orders_ago is 0.
_OPEN_CART_PATTERN = re.compile(
    r"""\borders_ago"?\s*(<?==?\s*0|<\s*1|in\s*\(\s*0|when\s+0|is\s+not\s+distinct\s+from\s+0|between\s+0\s+and\s+0)
    (?![\d.])|(?<![\w.])0\s*=\s*(\w+\.)?orders_ago\b""",
    re.VERBOSE,
)


def is_candidate_source(node: Node) -> bool:
    return node.is_custom and (node.name.startswith("source_") or node.is_under(f"{CUSTOM_MODELS}/candidates"))


def check_open_cart_access(path: Path) -> None:
    """Refuse a model that looks for the open cart in `history`, where it would silently find nothing."""
    sql = _COMMENT_PATTERN.sub(" ", path.read_text(encoding="utf-8", errors="replace")).lower()
    words = set(re.findall(r"\w+", re.sub(r"\bas\s+(\w+)", r"as_\1", sql)))
    selects_cart = _OPEN_CART_PATTERN.search(sql) and "as_orders_ago" not in words
    reads_steps = any(name in words and f"as_{name}" not in words for name in ("steps_ago", "seconds_ago"))
    if selects_cart or (reads_steps and "history" in words and not words & {"cart_events", "seed_products"}):
        raise UsageError(
            f"{path} reads the open cart or session from history, which has no rows with orders_ago = 0. Read "
            "ref('cart_events'), which has query_id, product_key, event_type, steps_ago and seconds_ago."
        )


class CustomModels:
    def __init__(self, directory: Path, runner: DbtRunner, graph: Graph) -> None:
        self._directory, self._runner, self._graph = directory, runner, graph

    @cached_property
    def nodes(self) -> dict[str, Node]:
        if not any(self._directory.rglob("*.sql")):
            return {}
        models = [Node.from_dbt(node) for node in self._manifest.nodes.values() if node.resource_type == "model"]
        return {node.name: node for node in models if node.is_custom}

    def run(self, names: set[str]) -> dict[str, Node]:
        """Build these models. Returns their nodes with the compiled SQL."""
        return self._invoke(["run", "--fail-fast"], names)

    def compile(self, names: set[str]) -> dict[str, Node]:
        return self._invoke(["compile", "--no-populate-cache", "--indirect-selection", "empty"], names)

    def _invoke(self, arguments: list[str], names: set[str]) -> dict[str, Node]:
        outcome = self._runner.invoke([*arguments, "--select", *sorted(names)], self._manifest)
        return {
            result.node.name: replace(self.nodes[result.node.name], sql=result.node.compiled_code)
            for result in outcome.results
        }

    @cached_property
    def _manifest(self) -> Any:
        paths = list(self._directory.rglob("*.sql"))
        for path in paths:
            if path.stem in self._graph.nodes:
                raise UsageError(f"{path}: Basketry has a table named {path.stem}. Rename the file.")
            check_open_cart_access(path)
        shutil.rmtree(self._runner.directory / "models", ignore_errors=True)
        self._runner.copy_project(_PARTS, self._directory)
        (self._runner.directory / "dbt_project.yml").write_text(_PROJECT_FILE, encoding="utf-8")
        words = {word.decode() for path in paths for word in re.findall(rb"\w+", path.read_bytes())}
        # The partition macros refer to the ranges.
        for name in (words | {"key_ranges", "query_ranges"}) & self._graph.select_under("models"):
            node = self._graph.nodes[name]
            kind = "ephemeral" if node.kind == "ephemeral" else "view"
            schema = "'internal'" if node.schema.endswith("_internal") else "none"
            stub = f"{{{{ config(materialized='{kind}', schema={schema}) }}}}{{% raw %}}{node.sql}{{% endraw %}}"
            (self._runner.directory / "models" / f"{name}.sql").write_text(stub, encoding="utf-8")
        return self._runner.invoke(["parse"])
