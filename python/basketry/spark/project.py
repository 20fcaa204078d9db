"""Building the project's models on Spark, and linking their tables into the warehouse."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from threading import RLock
from typing import Any, override
from uuid import uuid4

from basketry.build.compiler import load_graph
from basketry.build.custom_models import CustomModels
from basketry.build.graph import Node
from basketry.build.project import Project, write_comments
from basketry.progress import Progress
from basketry.publish.layout import PRIVATE, SPARK_TABLES
from basketry.spark.session import PROFILES_DIRECTORY, convert_spark_errors, start_session
from basketry.spark.warehouse import SparkWarehouse
from basketry.warehouse import Warehouse

_CONCURRENT_MODELS = 4


class SparkProject(Project):
    """Spark computes the tables. Views exist on both engines, and `graph` holds DuckDB's SQL.

    Spark's catalog lasts for one command, and a relation is registered in it when a model first reads it.
    """

    warehouse: SparkWarehouse
    profiles_directory = PROFILES_DIRECTORY

    def __init__(self, warehouse: SparkWarehouse, warehouse_path: Path, workspace: Path, progress: Progress) -> None:
        super().__init__(warehouse, warehouse_path, workspace, progress)
        self.log_path = workspace / "logs" / "spark.log"
        self._tables_directory = workspace / SPARK_TABLES / uuid4().hex[:12]
        self._spark_graph = load_graph(PROFILES_DIRECTORY)
        self._registered: set[str] = set()
        self._lock = RLock()
        self.spark: Any = None

    def start_session(self) -> None:
        """Call it on the main thread before `spark` is used. dbt uses the same session."""
        if self.spark is None:
            self.progress.step("starting Spark")
            self.spark = start_session(self._tables_directory, self.workspace / PRIVATE / "spark", self.log_path)

    def close(self) -> None:
        if self.spark is not None:
            self.spark.stop()

    def register(self, names: Iterable[str], cursor: SparkWarehouse | None = None) -> None:
        """Make these relations of the warehouse readable on Spark, with all that their views read."""
        cursor = cursor or self.warehouse
        with self._lock:
            for node in (self.graph.nodes[name] for name in names):
                if node.kind in ("view", "ephemeral"):
                    self.register(node.parents, cursor)
                if node.name in self._registered or node.kind == "ephemeral":
                    continue
                if node.kind == "view":
                    self.spark.sql(f"create or replace view {node.relation} as {self._get_spark_sql(node)}")
                else:
                    self._register_table(cursor, node)
                self._registered.add(node.name)

    def append_frame(self, name: str, rows: Any) -> None:
        """Add the rows of a Spark data frame to a source, which is a linked table from then on."""
        node = self.graph.nodes[name]
        directory = self._register_table(self.warehouse, node)
        rows.write.insertInto(node.relation)
        self.drop([name])
        self.warehouse.link_directory(node.relation, directory)

    @override
    def run(self, names: Iterable[str]) -> None:
        self.start_session()
        # Python may have written to these since they were exported.
        self._registered -= self.graph.select_under("sources/fitted", "sources/results") | {"recipe"}
        super().run(names)

    @override
    def drop(self, names: Iterable[str]) -> None:
        dropped = set(names)
        self._registered -= dropped
        super().drop(dropped)

    @override
    def run_dbt_command(self, arguments: Iterable[str]) -> bool:
        self.start_session()
        if self.graph.select_under("sources") - self.warehouse.list_tables():
            self.create_sources()
        existing = self.graph.nodes.keys() & self.warehouse.list_tables()
        # A view whose tables were dropped can't be registered.
        readable = existing - self.graph.select_downstream(self.graph.select_buildable(self.graph.nodes) - existing)
        with convert_spark_errors("read the warehouse", self.log_path):
            self.register(name for name in existing if name in readable or self.graph.nodes[name].kind != "view")
        if not super().run_dbt_command(arguments):
            return False
        schemas = {node.schema for node in self.graph.nodes.values()}
        views = {row.viewName for schema in schemas for row in self.spark.sql(f"show views in {schema}").collect()}
        unchanged_views = {name for name in existing if not self.graph.nodes[name].is_custom}
        tables = {path.name for path in self._tables_directory.glob("*")}
        built = self.graph.nodes.keys() & (tables | views - unchanged_views)
        self._link_models(self.graph.select_buildable(built))
        return True

    @override
    def _count_concurrent_models(self) -> int:
        return _CONCURRENT_MODELS

    @override
    def _create_relation(self, cursor: Warehouse, node: Node) -> None:
        assert isinstance(cursor, SparkWarehouse)
        if node.kind != "view":
            with convert_spark_errors(f"build the model {node.name}", self.log_path):
                self.register(node.parents, cursor)
                self.spark.sql(f"drop table if exists {node.relation}")
                self.spark.sql(f"""
                    create table {node.relation} as
                    select * from (\n{self._get_spark_sql(node)}\n) where {_format_scope_condition(cursor, node)}
                """)
            self._registered.add(node.name)
        self._link_model(cursor, node)

    @override
    def _run_custom(self, names: set[str]) -> None:
        pending = self.graph.select_downstream(names)
        custom = {name for name in self.graph.select_upstream(names) if self.graph.nodes[name].is_custom}
        parents = {parent for name in custom for parent in self.graph.nodes[name].parents}
        with convert_spark_errors("read the warehouse", self.log_path):
            self.register(parents - pending)
        self._spark_custom_models.run(names)
        self._registered |= names
        self._link_models(names)

    @cached_property
    def _spark_custom_models(self) -> CustomModels:
        runner = self._create_runner("custom_spark", PROFILES_DIRECTORY)
        return CustomModels(self.workspace / "models", runner, self._spark_graph)

    def _get_spark_sql(self, node: Node) -> str:
        nodes = self._spark_custom_models.compile({node.name}) if node.is_custom else self._spark_graph.nodes
        return nodes[node.name].sql

    def _register_table(self, cursor: SparkWarehouse, node: Node) -> Path:
        """Returns the table's directory. A table that DuckDB stores is exported first."""
        directory = cursor.get_linked_directories().get(node.name)
        if directory is None:
            directory = self._tables_directory / f"{node.name}-{uuid4().hex[:8]}"
            directory.mkdir(parents=True)
            cursor.write_parquet(f"select * from {node.relation}", directory / "driver.parquet")
        self.spark.sql(f"drop table if exists {node.relation}")
        self.spark.sql(f"create table {node.relation} using parquet location '{directory}'")
        return directory

    def _link_models(self, names: set[str]) -> None:
        """Show models that dbt built on Spark in the warehouse."""
        super().drop(names)
        if custom := {name for name in names if self.graph.nodes[name].is_custom}:
            self.graph.nodes.update(self._custom_models.compile(custom))
        for name in self.graph.topological_order:
            if name in names:
                self._link_model(self.warehouse, self.graph.nodes[name])

    def _link_model(self, cursor: SparkWarehouse, node: Node) -> None:
        if node.kind == "view":
            cursor.execute(f"create view {node.relation} as {node.sql}")
        else:
            cursor.link_directory(node.relation, self._tables_directory / node.name)
        write_comments(cursor, replace(node, kind="view"))


def _format_scope_condition(cursor: Warehouse, node: Node) -> str:
    """The same condition as the materialization partitioned_table. Spark pushes it down to the model's inputs."""
    if node.partition_scope is None:
        return "true"
    if node.partition_scope in ("all", "user", "product"):
        return str(cursor.fetch_scalar(f"select count(*) > 0 from model_tasks where model = '{node.name}'"))
    ranges = cursor.fetch_rows(f"""
        select distinct min(first_key), max(last_key) from query_ranges natural join model_tasks
        where model = '{node.name}' group by task
    """)
    return " or ".join(f"query_id between {first} and {last}" for first, last in ranges) or "false"
