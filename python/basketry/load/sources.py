"""Opening an input. A DataFrame or a query's result is streamed to a Parquet file, and then read like any other."""

import tempfile
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import duckdb

from basketry.database import get_sqlite_path, is_database_url, open_database
from basketry.errors import InputError, UsageError
from basketry.input_settings import FRAME_PREFIX
from basketry.load.context import LoadContext, format_values
from basketry.load.files import File, find_files
from basketry.load.layouts import list_known_headers
from basketry.load.table import ParquetTable, Table, get_trimmed_sql
from basketry.load.text_files import TextTable
from basketry.warehouse import quote_identifier

_BATCH_ROWS = 65_536
# ADBC returns other types as opaque bytes, or money as cents, so the server casts those to text.
_ARROW_TYPES = ("smallint", "integer", "bigint", "real", "double precision", "boolean", "date", "timestamp")
# The protocol's codes for DECIMAL, the integers, FLOAT and DOUBLE.
_MYSQL_NUMERIC_TYPES = (0, 1, 2, 3, 4, 5, 8, 9, 246)


def resolve_sources(context: LoadContext, sources: Sequence[str], sql: str | None, sql_setting: str) -> list[File]:
    """Return the files of some sources, each once; or with `sql`, one file that holds its result."""
    if urls := [source for source in sources if is_database_url(source)]:
        if not sql or len(urls) < len(sources):
            raise UsageError(f"{urls[0]}: a database needs a query in {sql_setting}, and no files beside it.")
        return [_query_database(context, url, sql) for url in urls]
    files: list[File] = []
    for source in sources:
        origins = {file.origin for file in files} - {None}
        found = [_write_frame(context, source)] if source.startswith(FRAME_PREFIX) else find_files(context, source)
        files += [file for file in found if file.origin not in origins]
    return [_query_files(context, files, sql, sql_setting)] if sql else files


def open_table(context: LoadContext, file: File, known_headers: Collection[str], sheet: str | None = None) -> Table:
    if file.origin:
        context.file_sizes[file.origin] = file.origin.stat().st_size
    if file.format == "workbook":
        # Imported here so that other formats don't import Arrow.
        from basketry.load.workbooks import open_workbook

        return open_workbook(context, file, known_headers, sheet)
    if file.format == "json":
        raise InputError(f"{file.label}: JSON is read only in OTTO's layout. Export it as CSV or Parquet.")
    return ParquetTable(context, file) if file.format == "parquet" else TextTable(context, file, known_headers)


def _query_files(context: LoadContext, files: Sequence[File], sql: str, sql_setting: str) -> File:
    def get_stem(file: File) -> str:
        return Path(file.name.removeprefix(FRAME_PREFIX)).stem

    stems, path = sorted(set(map(get_stem, files))), Path(tempfile.mkdtemp(dir=context.scratch_directory)) / "result"
    for stem, group in groupby(sorted(files, key=get_stem), get_stem):
        for number, file in enumerate(group):
            table = open_table(context, file, list_known_headers())
            columns = ", ".join(_get_column_sql(table, index) for index in range(len(table.headers)))
            name = quote_identifier(stem)
            statement = f"insert into temp.{name} by name" if number else f"create temp table {name} as"
            table.read(context, f"{statement} select {columns} from file_rows")
    try:
        statements = context.connection.extract_statements(sql)
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            raise UsageError(f"{sql_setting} must be one SELECT statement.")
        context.connection.sql(statements[0].query).write_parquet(str(path))
    except (duckdb.ProgrammingError, duckdb.DataError) as error:
        message = " ".join(str(error).split("\n\nLINE")[0].split())
        raise InputError(f"{sql_setting}: {message} (The tables are {format_values(stems)}.)") from None
    context.execute("; ".join(f"drop table temp.{quote_identifier(stem)}" for stem in stems))
    return File(path, f"the result of {sql_setting}", None, "parquet")


def _get_column_sql(table: Table, index: int) -> str:
    data_type, value = table.typed_columns.get(index, ("", ""))
    if data_type != "timestamp":
        value = f"c{index}" if index in table.text_expressions else get_trimmed_sql(f"c{index}")
    return f"{value} as {quote_identifier(table.headers[index] or 'unnamed')}"


def _write_frame(context: LoadContext, label: str) -> File:
    import pyarrow

    frame: Any = context.transient_sources.get(label)
    if frame is None:
        raise UsageError(f"{label} was a DataFrame, which a workspace does not store. Pass it again, or name a file.")
    try:
        if type(frame).__module__.startswith("pandas"):
            frame = frame.reset_index(drop=not any(name and name not in frame for name in frame.index.names))
            # An object column can mix numbers and text, which Arrow refuses.
            columns = [column.astype("string") if column.dtype == object else column for _, column in frame.items()]
            frame = pyarrow.table([pyarrow.array(column) for column in columns], names=list(map(str, frame.columns)))
        elif isinstance(frame, duckdb.DuckDBPyRelation):
            frame = frame.to_arrow_reader(_BATCH_ROWS)
        elif hasattr(frame, "collect"):
            frame = frame.collect()
        reader = pyarrow.RecordBatchReader.from_stream(frame)
        return File(_write_parquet(context, reader.schema, reader), label, None, "parquet")
    except (pyarrow.ArrowException, TypeError) as error:
        raise InputError(f"{label}: can't be read as a table: {str(error).splitlines()[0]}") from None


def _write_parquet(context: LoadContext, schema: Any, batches: Iterator[Any]) -> Path:
    import pyarrow.parquet

    path = Path(tempfile.mkdtemp(dir=context.scratch_directory)) / "rows.parquet"
    with pyarrow.parquet.ParquetWriter(path, schema, write_statistics=False) as writer:
        for batch in batches:
            writer.write_batch(batch)
    return path


def _query_database(context: LoadContext, label: str, sql: str) -> File:
    import pyarrow

    url = str(context.transient_sources.get(label, label))
    with open_database(url, InputError, is_read_only=True) as (dialect, connection):
        cursor, sql = connection.cursor(), sql.strip().rstrip(";")
        if dialect == "postgresql":
            names, numeric_columns, reader = _execute_on_postgresql(cursor, sql)
            schema = pyarrow.schema(zip(names, reader.schema.types, strict=True))
            batches = (batch.rename_columns(names) for batch in reader)
        else:
            # SQLite allows ATTACH and VACUUM INTO on a read-only connection, but not in a subquery.
            cursor.execute(f"select * from ({sql}\n)" if dialect == "sqlite" else sql)
            if not cursor.description:
                raise InputError(f"{label}: the query must be a SELECT statement.")
            numeric_columns = [n for n, column in enumerate(cursor.description) if column[1] in _MYSQL_NUMERIC_TYPES]
            schema = pyarrow.schema((column[0], pyarrow.string()) for column in cursor.description)
            batches = (
                pyarrow.record_batch([_format_column(column) for column in zip(*rows, strict=True)], schema)
                for rows in iter(lambda: tuple(cursor.fetchmany(_BATCH_ROWS)), ())
            )
        path = _write_parquet(context, schema, batches)
        cursor.close()
    origin = get_sqlite_path(url)
    return File(path, label, origin if origin and origin.exists() else None, "parquet", frozenset(numeric_columns))


def _execute_on_postgresql(cursor: Any, sql: str) -> tuple[list[str], list[int], Any]:
    """Return the column names, the indexes of the decimal columns, and a reader of Arrow batches."""
    cursor.execute(f"select * from ({sql}\n) as query limit 0")
    names = cursor.fetch_arrow_table().column_names
    aliases = [f"c{index}" for index in range(len(names))]
    query = f"({sql}\n) as query ({', '.join(aliases)})"
    type_names = ", ".join(f"pg_typeof({alias})::text as {alias}" for alias in aliases)
    cursor.execute(f"select {type_names} from (select 1) as one left join (select * from {query} limit 0) as q on true")
    [types] = cursor.fetchall()
    columns = [
        alias if name.startswith(_ARROW_TYPES) else f"{alias}{'::numeric' * (name == 'money')}::text as {alias}"
        for alias, name in zip(aliases, types, strict=True)
    ]
    cursor.execute(f"select {', '.join(columns)} from {query}")
    return names, [n for n, name in enumerate(types) if name in ("numeric", "money")], cursor.fetch_record_batch()


def _format_column(values: Sequence[object]) -> list[str | None]:
    def format_cell(value: object) -> str:
        if isinstance(value, float):
            # The added zero keeps 1.234 from being read as a thousand and more.
            return f"{value:.0f}" if value.is_integer() else f"{value}{'0' * (str(value)[-4:-3] == '.')}"
        return value.hex() if isinstance(value, bytes) else str(value)

    return [value if value is None or isinstance(value, str) else format_cell(value) for value in values]
