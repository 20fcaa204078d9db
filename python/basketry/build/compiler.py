"""Compiling the project with dbt, once for each version of it.

No model's SQL depends on the warehouse's contents, so the compiled graph is cached like bytecode, and a run executes
it without loading dbt. `python -m basketry.build.compiler` fills the cache.
"""

import hashlib
import tempfile
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from basketry.build.dbt_runner import COMPILED_PARTS, PROJECT_SOURCE, DbtRunner
from basketry.build.graph import Graph, Node


@cache
def load_graph(profiles_directory: Path | None = None) -> Graph:
    """The graph for the target in `profiles_directory`, by default DuckDB."""
    path = user_cache_path("basketry") / f"graph-{_hash_project(profiles_directory)}.json"
    if path.exists():
        return Graph.from_json(path.read_text(encoding="utf-8"))
    text = compile_graph(profiles_directory).to_json()
    # Without a writable cache, each process compiles for itself.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as file:
            file.write(text)
        Path(file.name).replace(path)
    return Graph.from_json(text)


def compile_graph(profiles_directory: Path | None = None) -> Graph:
    from ruamel.yaml import YAML

    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        runner = DbtRunner(directory, directory / "warehouse.duckdb", directory / "logs", profiles_directory)
        runner.copy_project(COMPILED_PARTS)
        manifest = runner.invoke(["parse"])
        selection = ["--select", "resource_type:model", "--indirect-selection", "empty"]
        runner.invoke(["compile", *selection, "--no-populate-cache"], manifest)
    models = [node for node in manifest.nodes.values() if node.resource_type == "model"]
    variables = YAML(typ="safe").load(PROJECT_SOURCE / "dbt_project.yml")["vars"]["basketry"]
    return Graph({node.name: Node.from_dbt(node) for node in [*manifest.sources.values(), *models]}, variables)


def _hash_project(profiles_directory: Path | None) -> str:
    digest = hashlib.sha256(f"{version('dbt-core')} {version('dbt-duckdb')}".encode())
    if profiles_directory is not None:
        digest.update((profiles_directory / "profiles.yml").read_bytes())
    for root in [*(PROJECT_SOURCE / part for part in COMPILED_PARTS), Path(__file__).with_name("graph.py")]:
        for path in sorted(root.rglob("*.*")) if root.is_dir() else [root]:
            digest.update(path.relative_to(root.parent).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()[:32]


if __name__ == "__main__":
    load_graph()
