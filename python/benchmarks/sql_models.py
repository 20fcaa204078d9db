"""Timing the project's own SQL models, and checking a peer's tables against them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from basketry.publish.layout import WAREHOUSE
from basketry.warehouse import Warehouse, format_parquet_scan, quote_literal
from benchmarks.harness import Measurement, measure_function, measure_part, time_call

TIMING_NOTE = (
    "Ours builds the models as `basketry build` does: it reads the warehouse's file and writes its tables there, "
    "under the default memory limit. The peer starts and ends in memory"
)
# Where two weights are equal but for rounding, either may take the last rank of a product's list.
_MAX_MISMATCH_SHARE = 1e-5
_TOLERANCE = 1e-5


@dataclass(frozen=True)
class BuiltModels:
    """A workspace with only the live snapshot, in which `models` and their ancestors are built."""

    workspace: Path
    models: Sequence[str]
    memory_limit: str
    plan: dict[str, Any]

    def measure_rebuild(self) -> Measurement[dict[str, float]]:
        """Build the models again in a new process. The result is each one's seconds."""
        return measure_part(_rebuild_models, self)

    @contextmanager
    def open_warehouse(self) -> Iterator[Warehouse]:
        with (
            closing(Warehouse.open_writable(self.workspace / WAREHOUSE)) as connection,
            closing(connection.open_cursor()) as warehouse,
        ):
            yield warehouse

    def fetch_scalar(self, sql: str) -> Any:
        with self.open_warehouse() as warehouse:
            return warehouse.fetch_scalar(sql)

    def export_inputs(self, queries: Mapping[str, str]) -> dict[str, Path]:
        """Write a peer's inputs as Parquet files."""
        paths = {name: self.workspace / f"input_{name}.parquet" for name in queries}
        with self.open_warehouse() as warehouse:
            for name, sql in queries.items():
                warehouse.write_parquet(sql, paths[name])
        return paths

    def check_peer_table(self, peer: str, relation: str, keys: Sequence[str], path: Path) -> None:
        """Raise unless the file at `path` has exactly the relation's columns, and its rows to single precision."""
        scan = format_parquet_scan(path)
        with self.open_warehouse() as warehouse:
            expected, actual = warehouse.get_column_types(relation).keys(), warehouse.get_column_types(scan).keys()
            if expected != actual:
                raise RuntimeError(
                    f"{peer}'s {relation} lacks {sorted(expected - actual)} and adds {sorted(actual - expected)}, "
                    "so the work is not the same."
                )
            conditions = {"rows": f"ours.{keys[0]} is null or peer.{keys[0]} is null"} | {
                name: f"coalesce(abs(ours.{name}::double - peer.{name}::double) > {_TOLERANCE} "
                f"* (1 + abs(ours.{name}::double)), ours.{name} is not null or peer.{name} is not null)"
                for name in sorted(expected - set(keys))
            }
            aggregates = ", ".join(f"count(*) filter (where {condition})" for condition in conditions.values())
            [(row_count, *counts)] = warehouse.fetch_rows(
                f"select count(*), {aggregates} from {relation} as ours "
                f"full join {scan} as peer using ({', '.join(keys)})"
            )
            counts[0] += row_count - warehouse.fetch_scalar(f"select count(*) from {relation}")
        mismatches = {
            name: count
            for name, count in zip(conditions, counts, strict=True)
            if count > _MAX_MISMATCH_SHARE * row_count
        }
        if mismatches or not row_count:
            raise RuntimeError(
                f"Of {row_count:,} rows of {relation}, {peer} differs in {mismatches}, so the work is not the same."
            )


def build_models(download: Path, workspace: Path, models: Sequence[str]) -> BuiltModels:
    """Load a download, and build these models and their ancestors, in a new process."""
    return measure_function(_build_models, download, workspace, models).result


def _build_models(download: Path, workspace: Path, models: Sequence[str]) -> BuiltModels:
    from basketry.pipeline import LoadOptions, open_pipeline
    from basketry.progress import Progress
    from basketry.publish.metadata import write_recipe_table

    with open_pipeline(
        workspace, Progress(quiet=True), LoadOptions({"input": {"events": [str(download)]}})
    ) as pipeline:
        pipeline.load()
        write_recipe_table(pipeline.warehouse, pipeline.recipe, backtest=False)
        warehouse, project = pipeline.engine.warehouse, pipeline.engine.project
        project.create_sources()
        project.run(project.graph.select_upstream(models))
        memory_limit = warehouse.fetch_scalar("select current_setting('memory_limit')")
        built = BuiltModels(workspace, models, memory_limit, warehouse.fetch_record("plan"))
        pipeline.commit()
    return built


def _rebuild_models(built: BuiltModels) -> tuple[dict[str, float], float]:
    from basketry.build.project import Project
    from basketry.progress import Progress

    with built.open_warehouse() as warehouse:
        warehouse.execute(f"set memory_limit = {quote_literal(built.memory_limit)}")
        project = Project(warehouse, built.workspace / WAREHOUSE, built.workspace, Progress(quiet=True))
        graph = project.graph
        # Whatever lies between two of the models is part of their work.
        names = graph.select_upstream(built.models) & graph.select_downstream(built.models)
        project.drop(names)
        warehouse.execute("checkpoint")
        _, total_seconds = time_call(lambda: project.run(names))
        seconds = {name: value for name, value in project.durations.items() if graph.nodes[name].kind != "view"}
        # A view does its work when it is read.
        for name in set(built.models) - seconds.keys():
            _, seconds[name] = time_call(
                partial(warehouse.execute, f"create or replace table {name}_rows as from {name}")
            )
            total_seconds += seconds[name]
    return seconds, total_seconds
