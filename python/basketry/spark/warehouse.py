"""The warehouse of a Spark run, in which each table that Spark wrote is a DuckDB view over its Parquet files."""

import shutil
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from basketry.publish.layout import SPARK_TABLES, WAREHOUSE
from basketry.warehouse import Warehouse, format_parquet_scan


class SparkWarehouse(Warehouse):
    """Each command writes to a new directory, so the files behind the last committed warehouse never change."""

    def get_linked_directories(self) -> dict[str, Path]:
        """The Parquet directory of each linked table, by the table's name."""
        rows = self.fetch_rows(rf"""
            select view_name, regexp_extract(sql, '''([^'']*/{SPARK_TABLES}/[^'']*)/\*\.parquet''', 1) as directory
            from duckdb_views() where not internal and directory != ''
        """)
        return {name: Path(directory) for name, directory in rows}

    def link_directory(self, relation: str, directory: Path) -> None:
        self.execute(f"create view {relation} as select * from {format_parquet_scan(directory)}")

    def append_rows(self, table: str, columns: Mapping[str, Any]) -> None:
        self.materialize_link(table)
        super().append_rows(table, columns)

    def delete_rows(self, table: str, where: str = "true") -> None:
        self.materialize_link(table, f"({where}) is not true")
        super().delete_rows(table, where)

    def materialize_link(self, table: str, condition: str = "true") -> None:
        """Replace a linked table with a writable one that has the rows that meet `condition`."""
        if table in self.get_linked_directories():
            self.execute(f"create table materialized_link as select * from {table} where {condition}")
            self.execute(f"drop view {table}; alter table materialized_link rename to {table}")


def remove_unused_tables(workspace: Path) -> None:
    """Delete the Parquet directories that the workspace's warehouse doesn't read."""
    if not (workspace / SPARK_TABLES).exists():
        return
    used: set[tuple[str, ...]] = set()
    if (workspace / WAREHOUSE).exists():
        with closing(SparkWarehouse.open_read_only(workspace / WAREHOUSE)) as warehouse:
            used = {directory.parts[-2:] for directory in warehouse.get_linked_directories().values()}
    for command_directory in (workspace / SPARK_TABLES).iterdir():
        for table_directory in command_directory.iterdir():
            if table_directory.parts[-2:] not in used:
                shutil.rmtree(table_directory)
        if not any(command_directory.iterdir()):
            command_directory.rmdir()
