"""Streaming query results into the files that `arrays` reads."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from basketry.serve.arrays import DIGEST_DIGITS
from basketry.warehouse import Warehouse

_SQL_TYPES = {"float32": "float", "int16": "smallint", "int32": "int", "int64": "bigint"}
_BATCH_ROWS = 16_384

type Columns = Sequence[str] | Mapping[str, str]


class TableWriter:
    """Profiles are renumbered from 0: a row's owner is its profile_id minus `first_profile`."""

    def __init__(self, warehouse: Warehouse, directory: Path) -> None:
        self.warehouse, self.directory = warehouse, directory
        self.tables: dict[str, dict[str, Any]] = {}
        self.strings: list[str] = []
        self.product_count: int = warehouse.fetch_scalar("select count(*) from catalogue")
        self.first_profile: int = warehouse.fetch_scalar("select min(profile_id) from profiles where snapshot_id = 0")
        self.opted_out = "select value from recipe where name = 'opted_out_users'"
        self._opted_out_profiles = warehouse.fetch_scalar(
            f"select list(profile_id) from profiles where snapshot_id = 0 and user_id in ({self.opted_out})"
        )
        self._profile_ranges = warehouse.fetch_rows(f"""
            select distinct greatest(first_key, {self.first_profile}), last_key from query_ranges
            where scope = 'profile' and last_key >= {self.first_profile}
                and task = (select min(task) from task_plans)
            order by 1
        """)

    def write_table(
        self, name: str, relation: str, owner: str, key: str, columns: Columns = (), value_type: str = "float32"
    ) -> None:
        """`owner` and `key` are integer expressions, and `columns` are names or expressions by name."""
        sql = f"select {owner} as _owner, {key} as _key{_format_values(columns, value_type)} from {relation}"
        self._write(name, self._stream(f"{sql} order by 1, 2"), columns, value_type, "other")

    def write_profile_table(
        self, name: str, relation: str, key: str, columns: Columns = (), value_type: str = "float32"
    ) -> None:
        """`relation` has a query_id, which is a profile's. One partition is sorted at a time."""

        def stream_partitions() -> Iterator[pa.RecordBatch]:
            is_kept = f"query_id not in {tuple(self._opted_out_profiles)}" if self._opted_out_profiles else "true"
            try:
                for first, last in self._profile_ranges:
                    self.warehouse.set_query_range([first, last, first, last])
                    yield from self._stream(f"""
                        select query_id - {self.first_profile}, {key}{_format_values(columns, value_type)}
                        from {relation} where query_id between {first} and {last} and {is_kept} order by 1, 2
                    """)
            finally:
                self.warehouse.set_query_range(None)

        self._write(name, stream_partitions(), columns, value_type, "profile")

    def write_dense_table(
        self, name: str, relation: str, key: str, columns: Columns, value_type: str = "float32"
    ) -> None:
        """One row for each key from 0 to the product count, or to the highest key."""
        rows = f"select {key} as _key, * from {relation}"
        size = max(self.product_count, self.warehouse.fetch_scalar(f"select max(_key) from ({rows})") or 0) + 1
        sql = f"""
            select 0, _index{_format_values(columns, value_type)}
            from range({size}) as indices (_index) left join ({rows}) on _index = _key order by 2
        """
        self._write(name, self._stream(sql), columns, value_type, None)

    def write_id_table(self, name: str, relation: str, text: str, columns: Columns, owner: str = "other") -> None:
        """A table for `Table.find_ids`. It holds digests, and so no id in clear text."""
        prefix, suffix = (f"cast('0x' || {side}(md5({text}), {DIGEST_DIGITS}) as bigint)" for side in ("left", "right"))
        columns = {"digest_suffix": suffix} | _get_expressions(columns)
        sql = f"select 0, {prefix}{_format_values(columns, 'int64')} from {relation} order by 2"
        self._write(name, self._stream(sql), columns, "int64", owner, key_type="int64")

    def write_product_strings(self, column: str) -> None:
        """A column of the catalogue, by product_key."""
        sql = f"select coalesce({column}, '') from catalogue order by product_key"
        lengths = [np.zeros(2, np.int64)]
        with (self.directory / f"{column}.text").open("wb") as file:
            for batch in self._stream(sql):
                encoded = [text.encode() for text in batch.column(0).to_pylist()]
                file.write(b"".join(encoded))
                lengths.append(np.fromiter(map(len, encoded), np.int64))
        np.concatenate(lengths).cumsum().tofile(self.directory / f"{column}.offsets")
        self.strings.append(column)

    def _stream(self, sql: str) -> Iterator[pa.RecordBatch]:
        yield from self.warehouse.connection.sql(sql).to_arrow_reader(_BATCH_ROWS)

    def _write(
        self,
        name: str,
        batches: Iterator[pa.RecordBatch],
        columns: Columns,
        value_type: str,
        owner: str | None,
        key_type: str = "int32",
    ) -> None:
        counts: list[tuple[int, Any]] = []
        with (
            (self.directory / f"{name}.keys").open("wb") as keys,
            (self.directory / f"{name}.values").open("wb") as values,
        ):
            for batch in batches:
                owners, batch_keys, *arrays = (column.to_numpy() for column in batch.columns)
                if len(owners):
                    counts.append((owners[0], np.bincount(owners - owners[0])))
                if owner is not None:
                    keys.write(batch_keys.astype(key_type).data)
                if arrays:
                    values.write(np.ascontiguousarray(np.array(arrays).T).data)
        offsets = np.zeros(counts[-1][0] + len(counts[-1][1]) + 1 if counts else 1, np.int64)
        for first, batch_counts in counts:
            offsets[first + 1 : first + 1 + len(batch_counts)] += batch_counts
        offsets.cumsum().tofile(self.directory / f"{name}.offsets")
        self.tables[name] = {
            "owner": owner,
            "columns": list(columns),
            "key_type": key_type,
            "value_type": value_type,
            "row_count": int(offsets.sum()),
        }


def _get_expressions(columns: Columns) -> dict[str, str]:
    return dict(columns) if isinstance(columns, Mapping) else {name: f'"{name}"' for name in columns}


def _format_values(columns: Columns, value_type: str) -> str:
    sql_type, null = _SQL_TYPES[value_type], "'NaN'" if value_type == "float32" else "0"
    expressions = _get_expressions(columns).values()
    return "".join(f", coalesce(cast({value} as {sql_type}), cast({null} as {sql_type}))" for value in expressions)
