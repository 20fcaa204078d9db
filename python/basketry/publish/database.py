"""Replacing a table of lists in PostgreSQL, MySQL or SQLite, in one transaction."""

import re
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from basketry.database import Dialect, open_database, redact_url, resolve_url
from basketry.errors import BasketryError, UsageError
from basketry.publish.layout import LISTS
from basketry.publish.run import Run
from basketry.recipe import TABLE_NAME_PATTERN, Recipe
from basketry.warehouse import Warehouse, format_parquet_scan, quote_identifier

# The comment by which Basketry recognises a table that it created.
OWNER_COMMENT = "Written by Basketry, which replaces its rows"
_BATCH_ROWS = 32_768
_LOCK_TIMEOUT_SECONDS = 600


@dataclass
class _Destination:
    connection: Any
    dialect: Dialect
    # The schema, if one is given, and the table.
    name_parts: list[str]

    def quote(self, *parts: str) -> str:
        quoted = quote_identifier(*parts)
        return quoted.replace('"', "`") if self.dialect == "mysql" else quoted

    def execute(self, sql: str) -> list[Any]:
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall()) if sql.startswith("select") else []

    def begin_transaction(self) -> None:
        """Exclude other exports to the same table. Readers are not blocked."""
        name = self.name_parts[-1]
        if self.dialect == "postgresql":
            self.execute(f"set local lock_timeout = '{_LOCK_TIMEOUT_SECONDS}s'")
            self.execute(f"select pg_advisory_xact_lock(hashtext('basketry {name}'))::text")
        elif self.dialect == "sqlite":
            self.execute("begin immediate")
        elif not self.execute(f"select get_lock('basketry {name}', {_LOCK_TIMEOUT_SECONDS})")[0][0]:
            raise BasketryError(f"Another export to the table {name} has not finished.")

    def fetch_comment(self) -> str | None:
        """Return None if no table or view has the name."""
        *schema, name = self.name_parts
        rows = self.execute(
            {
                "postgresql": "select coalesce(obj_description(oid, 'pg_class'), '') from pg_class "
                f"where oid = to_regclass('{quote_identifier(*self.name_parts)}')",
                "mysql": f"select table_comment from information_schema.tables where table_name = '{name}' "
                f"and table_schema = {repr(schema[0]) if schema else 'database()'}",
                # SQLite stores a CREATE statement with its comments.
                "sqlite": f"select sql from sqlite_schema where lower(name) = lower('{name}')",
            }[self.dialect]
        )
        return str(rows[0][0]) if rows else None

    def create_table(self, table: str, columns: dict[str, str]) -> None:
        definitions = ", ".join(f"{self.quote(name)} {data_type}" for name, data_type in columns.items())
        if self.dialect == "mysql":
            # The default collation would make the ids "a" and "A" equal.
            options = f"engine InnoDB charset utf8mb4 collate utf8mb4_bin comment '{OWNER_COMMENT}'"
            self.execute(f"create table {table} ({definitions}, index (user_id(64))) {options}")
        else:
            self.execute(f"create table {table} (/* {OWNER_COMMENT} */ {definitions})")
        if self.dialect == "postgresql":
            self.execute(f"comment on table {table} is '{OWNER_COMMENT}'")

    def add_missing_columns(self, table: str, columns: dict[str, str]) -> None:
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(f"select * from {table} limit 0")
            existing = {column[0] for column in cursor.description}
            cursor.fetchall()
        for name in (name for name in columns if name not in existing):
            self.execute(f"alter table {table} add column {self.quote(name)} {columns[name]}")

    def insert_rows(self, table: str, warehouse: Warehouse, query: str) -> None:
        relation = warehouse.connection.sql(query)
        with closing(self.connection.cursor()) as cursor:
            if self.dialect == "postgresql":
                *schema, name = self.name_parts
                reader = relation.to_arrow_reader(_BATCH_ROWS)
                cursor.adbc_ingest(name, reader, mode="append", db_schema_name=next(iter(schema), None))
                return
            markers = ", ".join(["%s" if self.dialect == "mysql" else "?"] * len(relation.columns))
            statement = f"insert into {table} ({', '.join(map(self.quote, relation.columns))}) values ({markers})"
            result = warehouse.connection.execute(query)
            while rows := result.fetchmany(_BATCH_ROWS):
                cursor.executemany(statement, rows)


def write_destination(warehouse: Warehouse, recipe: Recipe, run: Run, workspace: Path) -> list[str]:
    """Write a run's lists to the recipe's destination, if it has one, and return the lines to print."""
    if recipe.destination is None or not run.is_published:
        return []
    url, table = resolve_url(recipe.destination.url, workspace), recipe.destination.table
    return [f"Wrote {write_lists(warehouse, run.directory / LISTS, url, table):,} rows to the table {table} at {url}"]


def write_lists(warehouse: Warehouse, lists_path: Path, url: str, table_name: str) -> int:
    """Replace the rows of `table_name` with those of a Parquet file, and return their count.

    The table itself is kept, and with it the user's grants, indexes and views. An error leaves its rows unchanged.
    """
    if not re.fullmatch(TABLE_NAME_PATTERN, table_name):
        raise UsageError(f'The table "{table_name}" must be NAME or SCHEMA.NAME, of at most 50 letters, digits or _.')
    scan = format_parquet_scan(lists_path)
    if not lists_path.exists() or not (row_count := warehouse.fetch_scalar(f"select count(*) from {scan}")):
        raise UsageError(f"The run has no recommendations, so the table {table_name} was not replaced.")
    columns = {name: _get_portable_type(data_type) for name, data_type in warehouse.get_column_types(scan).items()}
    casts = ", ".join(f"{quote_identifier(n)}::{t} as {quote_identifier(n)}" for n, t in columns.items())
    query = f"select {casts} from {scan}"
    with open_database(url, BasketryError, is_read_only=False) as (dialect, connection):
        destination = _Destination(connection, dialect, table_name.split("."))
        table = destination.quote(*destination.name_parts)
        destination.begin_transaction()
        comment = destination.fetch_comment()
        if comment is None:
            _create_filled_table(destination, table, columns, warehouse, query)
        elif OWNER_COMMENT in comment:
            destination.add_missing_columns(table, columns)
            # Not TRUNCATE, which MySQL commits at once, and which shows PostgreSQL's open snapshots an empty table.
            destination.execute(f"delete from {table}")
            destination.insert_rows(table, warehouse, query)
        else:
            raise UsageError(
                f"{redact_url(url)}: the table {table_name} exists, and Basketry did not create it. Choose another."
            )
        if dialect == "sqlite":
            destination.execute("commit")
        connection.commit()
    return int(row_count)


def _create_filled_table(
    destination: _Destination, table: str, columns: dict[str, str], warehouse: Warehouse, query: str
) -> None:
    unique_name = f"{destination.name_parts[-1]}_{uuid4().hex[:8]}"
    if destination.dialect != "mysql":
        destination.create_table(table, columns)
        destination.insert_rows(table, warehouse, query)
        destination.execute(f"create index {destination.quote(unique_name)} on {table} (user_id)")
        return
    # MySQL commits CREATE TABLE at once, so the table gets its name only when it is full.
    temporary = destination.quote(*destination.name_parts[:-1], unique_name)
    destination.create_table(temporary, columns)
    try:
        destination.insert_rows(temporary, warehouse, query)
        destination.execute(f"rename table {temporary} to {table}")
    finally:
        if destination.connection.open:
            destination.execute(f"drop table if exists {temporary}")


def _get_portable_type(data_type: str) -> str:
    """Return the nearest type whose name DuckDB and all three databases share."""
    if re.fullmatch(r"u?[a-z]*int(eger)?", data_type):
        return "bigint"
    if data_type in ("float", "double") or data_type.startswith("decimal"):
        return "double precision"
    return "boolean" if data_type == "boolean" else "text"
