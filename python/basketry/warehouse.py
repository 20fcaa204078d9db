"""The Python layer's connection to DuckDB."""

import glob
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import duckdb

from basketry.errors import BusyError, UsageError
from basketry.resources import THREAD_COUNT

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa
    from numpy.typing import NDArray

# Must equal the options in profiles.yml, or dbt can't share this process's open database.
_CONFIG: dict[str, Any] = {"autoinstall_known_extensions": False}
# The schema of the intermediate models. All of it is Basketry's.
INTERNAL_SCHEMA = "main_internal"
_BATCH_ROWS = 32_768
# DuckDB's share of memory_gb. Rankers, frames and Python itself are outside its limit.
DUCKDB_MEMORY_SHARE = 0.55


def quote_literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def quote_identifier(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def quote_list(values: Iterable[object]) -> str:
    return f"[{', '.join(map(quote_literal, values))}]::varchar[]"


def format_parquet_scan(path: Path) -> str:
    """A table expression for a Parquet file or a directory of them. Glob characters in `path` are escaped."""
    pattern = glob.escape(str(path)) + ("/*.parquet" if path.is_dir() else "")
    return f"read_parquet({quote_literal(pattern)}, hive_partitioning = false)"


def _convert_open_error(path: Path, error: duckdb.Error) -> Exception:
    message = str(error).replace(str(path), "")
    if "lock on file" in message or "onflict" in message or "same database file" in message:
        return BusyError(f"Another connection has {path} open for writing; close it first.")
    return UsageError(f"{path} can't be opened ({error}). `basketry run` rebuilds it.")


class Warehouse:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        connection.execute(f"set enable_progress_bar = false; set threads = {THREAD_COUNT}")

    @classmethod
    def open_writable(cls, path: Path) -> Self:
        try:
            return cls(duckdb.connect(path, config=_CONFIG))
        except (duckdb.IOException, duckdb.ConnectionException) as error:
            raise _convert_open_error(path, error) from None

    @classmethod
    def open_in_memory(cls) -> Self:
        return cls(duckdb.connect(config=_CONFIG))

    @classmethod
    def open_read_only(cls, path: Path) -> Self:
        """Uses ATTACH, because `connect` would return a replaced file that this process still has open."""
        if not path.exists():
            raise UsageError(
                f"{path.parent} has no warehouse yet. Start with `basketry run ORDERS --out {path.parent}`."
            )
        warehouse = cls.open_in_memory()
        try:
            warehouse.execute(f"attach {quote_literal(path)} as warehouse (read_only); use warehouse")
        except duckdb.Error as error:
            warehouse.close()
            raise _convert_open_error(path, error) from None
        return warehouse

    def open_cursor(self) -> Self:
        """Another connection to the same database, on which names resolve to the intermediate models first."""
        database = quote_identifier(self.fetch_scalar("select current_database()"))
        cursor = type(self)(self.connection.cursor())
        cursor.execute(f"use {database}")
        if not cursor.fetch_rows(f"from duckdb_schemas() where schema_name = '{INTERNAL_SCHEMA}'"):
            cursor.execute(f"create schema {INTERNAL_SCHEMA}")
        cursor.execute(f"set search_path = '{INTERNAL_SCHEMA},main'")
        return cursor

    def close(self) -> None:
        self.connection.close()

    def limit_memory(self, gigabytes: float) -> None:
        self.connection.execute(f"set memory_limit = '{gigabytes:.2f}GB'")
        # Freed memory is kept for the next model: on a virtual machine, getting it back can cost seconds a gigabyte.
        for threshold in ("allocator_flush_threshold", "allocator_bulk_deallocation_flush_threshold"):
            self.connection.execute(f"set {threshold} = '{gigabytes / 2:.2f}GB'")

    def execute(self, sql: str) -> None:
        self.connection.execute(sql)

    def fetch_rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql).fetchall()

    def fetch_scalar(self, sql: str) -> Any:
        return self.fetch_rows(sql)[0][0]

    def fetch_records(self, sql: str) -> list[dict[str, Any]]:
        result = self.connection.execute(sql)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def fetch_record(self, table: str) -> dict[str, Any]:
        """A one-row table, by column."""
        return self.fetch_records(f"select * from {table}")[0]

    def fetch_frame(self, sql: str) -> pd.DataFrame:
        return self.connection.execute(sql).df()

    def fetch_arrays(self, sql: str) -> dict[str, NDArray[Any]]:
        """Columns without nulls, as NumPy arrays."""
        table = self.connection.sql(sql).to_arrow_table()
        return {name: table[name].to_numpy() for name in table.column_names}

    @contextmanager
    def keep_join_order(self) -> Iterator[None]:
        """Execute joins in the order written. Otherwise DuckDB may build hash tables on a stream's widest side."""
        self.execute("set disabled_optimizers = 'build_side_probe_side, join_order'")
        try:
            yield
        finally:
            self.execute("reset disabled_optimizers")

    def stream_batches(self, sql: str) -> Iterator[pa.RecordBatch]:
        with self.keep_join_order():
            yield from self.connection.sql(sql).to_arrow_reader(_BATCH_ROWS)

    def list_tables(self) -> set[str]:
        return {name for (name,) in self.fetch_rows("show tables")}

    def get_column_types(self, table: str) -> dict[str, str]:
        """Each column's type, in lower case."""
        return {name: data_type.lower() for name, data_type, *_ in self.fetch_rows(f"describe select * from {table}")}

    def append_rows(self, table: str, columns: Mapping[str, Any]) -> None:
        """Insert rows given as columns of equal length. Omitted columns and NaN become null."""
        import pyarrow as pa

        rows = pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})
        if rows.num_rows:
            self.connection.register("new_rows", rows)
            self.connection.execute(f"insert into {table} by name select * from new_rows")
            self.connection.unregister("new_rows")

    def insert_rows(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        """Insert a few rows that have every column."""
        self.append_rows(table, dict(zip(self.get_column_types(table), zip(*rows, strict=True), strict=False)))

    def delete_rows(self, table: str, where: str = "true") -> None:
        self.execute(f"delete from {table} where {where}")

    def drop_relations(self, names: set[str]) -> None:
        """Drop these tables and views of the main schema, where they exist."""
        for name, table_type in self.fetch_rows(
            "select table_name, table_type from information_schema.tables "
            "where table_catalog = current_database() and table_schema = 'main'"
        ):
            if name in names:
                self.execute(f"drop {'view' if table_type == 'VIEW' else 'table'} {quote_identifier(name)}")

    def set_query_range(self, bounds: Sequence[int] | None) -> None:
        """Restrict the partitioned views to the first and last query_id and profile_id, unless bounds is None."""
        self.execute(f"set variable query_range = {list(bounds)}" if bounds else "reset variable query_range")

    def write_parquet(self, sql: str, path: Path, metadata: Mapping[str, object] | None = None) -> None:
        pairs = ", ".join(f"{quote_identifier(name)}: {quote_literal(text)}" for name, text in (metadata or {}).items())
        options = f", kv_metadata {{{pairs}}}" if pairs else ""
        self.execute(f"copy ({sql}) to {quote_literal(path)} (format parquet, compression zstd{options})")

    def import_parquet(self, table: str, path: Path) -> None:
        self.execute(f"create or replace table {table} as select * from {format_parquet_scan(path)}")
