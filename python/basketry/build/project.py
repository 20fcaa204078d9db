"""Building the project's models in one workspace's DuckDB warehouse."""

from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import groupby
from pathlib import Path
from time import monotonic

from basketry.build.compiler import load_graph
from basketry.build.custom_models import CustomModels
from basketry.build.dbt_runner import ALL_PARTS, DbtRunner
from basketry.build.graph import Graph, Node
from basketry.progress import Progress
from basketry.warehouse import INTERNAL_SCHEMA, Warehouse, quote_identifier, quote_literal

# DuckDB scans a small table on one thread, so up to this many events, independent models are built side by side.
_MAX_CONCURRENT_EVENTS = 5_000_000
_CONCURRENT_MODELS = 2


class Project:
    # The profile that `run_dbt_command` uses, by default the project's own.
    profiles_directory: Path | None = None

    def __init__(self, warehouse: Warehouse, warehouse_path: Path, workspace: Path, progress: Progress) -> None:
        self.warehouse, self.workspace, self.progress = warehouse, workspace, progress
        self.warehouse_path = warehouse_path
        # The seconds that each model took.
        self.durations: dict[str, float] = {}

    @cached_property
    def graph(self) -> Graph:
        """The built-in models and the workspace's own."""
        built_in = load_graph()
        return Graph(built_in.nodes | self._custom_models.nodes, built_in.variables)

    def run_dbt_command(self, arguments: Iterable[str]) -> bool:
        runner = self._create_runner("project", self.profiles_directory)
        runner.copy_project(ALL_PARTS, self.workspace / "models")
        return runner.run_command(list(arguments))

    def create_sources(self) -> None:
        """Create the missing sources, empty, as the project's on-run-start hook does."""
        for name in sorted(self.graph.select_under("sources")):
            node = self.graph.nodes[name]
            self.warehouse.execute(f"create table if not exists {node.relation} (_placeholder int)")
            existing = self.warehouse.get_column_types(node.relation)
            # A warehouse that an earlier release loaded lacks the newer columns.
            for column, declared in node.columns.items():
                if column not in existing:
                    self.warehouse.execute(f"alter table {node.relation} add column {column} {declared['data_type']}")
            self.warehouse.execute(f"alter table {node.relation} drop column if exists _placeholder")
            write_comments(self.warehouse, node)

    def drop(self, names: Iterable[str]) -> None:
        relations = {(self.graph.nodes[name].schema, name) for name in names}
        for schema, name, table_type in self.warehouse.fetch_rows(
            "select table_schema, table_name, table_type from information_schema.tables "
            "where table_catalog = current_database()"
        ):
            if (schema, name) in relations:
                self.warehouse.execute(f"drop {'view' if table_type == 'VIEW' else 'table'} {schema}.{name}")

    def run(self, names: Iterable[str]) -> None:
        """Build these models, parents first."""
        selected = self.graph.select_buildable(names)
        self.drop(selected)
        after_custom = self.graph.select_downstream(name for name in selected if self.graph.nodes[name].is_custom)
        ordered = sorted(selected, key=after_custom.__contains__)
        for is_custom, group in groupby(ordered, after_custom.__contains__):
            if is_custom:
                self.progress.step("the workspace's own models")
                self._run_custom(set(group))
            else:
                self._run_built_in(set(group))

    def _run_custom(self, names: set[str]) -> None:
        self.graph.nodes.update(self._custom_models.run(names))

    def _count_concurrent_models(self) -> int:
        is_small = self.warehouse.fetch_scalar("select count(*) from events") <= _MAX_CONCURRENT_EVENTS
        return _CONCURRENT_MODELS if is_small else 1

    def _run_built_in(self, names: set[str]) -> None:
        sorter = TopologicalSorter({name: node.parents for name, node in sorted(self.graph.nodes.items())})
        sorter.prepare()
        cursors = [self.warehouse.open_cursor() for _ in range(self._count_concurrent_models())]
        idle_cursors = list(cursors)
        running: dict[Future[None], str] = {}
        pool = ThreadPoolExecutor(len(cursors))
        try:
            while sorter.is_active():
                while ready := sorter.get_ready():
                    sorter.done(*(name for name in ready if name not in names))
                    for name in names.intersection(ready):
                        running[pool.submit(self._build_model, self.graph.nodes[name], idle_cursors)] = name
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    future.result()
                    sorter.done(running.pop(future))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for cursor in cursors:
                cursor.connection.interrupt()
            pool.shutdown()
            for cursor in cursors:
                cursor.close()

    def _build_model(self, node: Node, idle_cursors: list[Warehouse]) -> None:
        self.progress.step(node.name)
        started, cursor = monotonic(), idle_cursors.pop()
        try:
            self._create_relation(cursor, node)
        finally:
            idle_cursors.append(cursor)
        self.durations[node.name] = round(monotonic() - started, 2)

    def _create_relation(self, cursor: Warehouse, node: Node) -> None:
        """The same statements as the project's materializations."""
        if node.kind == "view":
            cursor.execute(f"create view {node.relation} as {node.sql}")
        else:
            _build_table(cursor, node)
        write_comments(cursor, node)

    @cached_property
    def _custom_models(self) -> CustomModels:
        return CustomModels(self.workspace / "models", self._create_runner("custom"), load_graph())

    def _create_runner(self, name: str, profiles_directory: Path | None = None) -> DbtRunner:
        directory = self.workspace / ".basketry" / name
        return DbtRunner(directory, self.warehouse_path, self.workspace / "logs", profiles_directory)


def _build_table(cursor: Warehouse, node: Node) -> None:
    create, select = f"create table {node.relation} as", f"select * from (\n{node.sql}\n)"
    if node.partition_scope is None:
        cursor.execute(f"{create} {select}")
        return
    kind = "key" if node.partition_scope in ("all", "user", "product") else "query"
    ranges = cursor.fetch_rows(f"""
        select distinct first_key, last_key, first_profile, last_profile from {kind}_ranges natural join model_tasks
        where model = '{node.name}' order by 1
    """)
    if not ranges:
        cursor.execute(f"{create} {select} limit 0")
    for index, bounds in enumerate(ranges):
        cursor.execute(f"set variable {kind}_range = {list(bounds)}")
        cursor.execute(f"{f'insert into {node.relation}' if index else create} {select}")
    cursor.execute(f"reset variable {kind}_range")


def write_comments(warehouse: Warehouse, node: Node) -> None:
    """Give a documented relation its descriptions as DuckDB comments."""
    if node.schema == INTERNAL_SCHEMA or not node.description:
        return
    existing = warehouse.get_column_types(node.relation)
    kind = "view" if node.kind == "view" else "table"
    statements = [f"comment on {kind} {node.relation} is {quote_literal(node.description)}"]
    statements += [
        f"comment on column {node.relation}.{quote_identifier(name)} is {quote_literal(column['description'])}"
        for name, column in node.columns.items()
        if name in existing and column["description"]
    ]
    warehouse.execute(f"begin; {'; '.join(statements)}; commit")
