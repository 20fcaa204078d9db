"""Streaming candidates with their features. The wide join is never stored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from basketry.build.features import Feature
from basketry.training.arrays import Columns, concatenate_columns, sort_by_pair
from basketry.training.rankers import Frame
from basketry.warehouse import Warehouse

if TYPE_CHECKING:
    import pyarrow as pa

# What the scorer needs to know of each candidate, besides its features.
CANDIDATE_COLUMNS = (
    "base.query_id",
    "base.product_key",
    "products.variant_key",
    "coalesce(products.category_key, 0) as category_key",
    "user_product_counts.query_id is not null as is_repeat",
    "queries.order_count",
    "queries.is_control",
)
_FITTED_FOLDS = ("train", "validation")
_QUERY_SIDE_KEYS = {"snapshot_id": "queries", "user_key": "queries", "segment_key": "queries", "product_key": "base"}


@dataclass(frozen=True)
class Partition:
    """Inclusive ranges of one task's queries, their profiles and their snapshots."""

    first_query: int
    last_query: int
    first_profile: int
    last_profile: int
    first_snapshot: int
    last_snapshot: int

    @property
    def query_condition(self) -> str:
        return f"query_id between {self.first_query} and {self.last_query}"


@dataclass(frozen=True)
class Batch:
    """Rows' keys, and their features in column-major order."""

    keys: Columns
    features: NDArray[np.float32]

    @classmethod
    def from_arrow(cls, rows: pa.RecordBatch, feature_count: int) -> Batch:
        key_count = rows.num_columns - feature_count
        features = np.empty((rows.num_rows, feature_count), np.float32, order="F")
        for index in range(feature_count):
            features[:, index] = rows.column(key_count + index).to_numpy()
        names = rows.schema.names[:key_count]
        return cls({name: rows.column(name).to_numpy(zero_copy_only=False).copy() for name in names}, features)

    def to_frame(self, labels: NDArray[Any]) -> Frame:
        query_ids, user_keys = (self.keys[name].astype(np.int64) for name in ("query_id", "user_key"))
        return Frame(self.features, labels, query_ids, user_keys)


def iterate_partitions(warehouse: Warehouse, task: str, folds: Sequence[str]) -> Iterator[Partition]:
    """The ranges of these adjacent folds that fit in memory. While one is in use, the views show only its queries."""
    rows = warehouse.fetch_rows(f"""
        select min(query_id), max(query_id), min(profile_id), max(profile_id), min(snapshot_id), max(snapshot_id)
        from query_index as queries
        inner join query_ranges as ranges
            on ranges.task = queries.task and query_id between ranges.first_key and ranges.last_key
        where ranges.scope = 'query' and queries.task = '{task}' and fold in ('{"', '".join(folds)}')
        group by ranges.first_key order by 1
    """)
    try:
        for row in rows:
            warehouse.set_query_range(row[:4])
            yield Partition(*row)
    finally:
        warehouse.set_query_range(None)


def format_frame_sql(
    features: Sequence[Feature],
    rows: str,
    columns: Sequence[str],
    partition: Partition | None = None,
    is_sample: bool = False,
) -> str:
    """Join the features to `rows`, a relation with the columns of `candidates`, as float columns f0, f1 and so on.

    `columns` come first, and may read `base`, `queries`, `products` and `user_product_counts`. Every table is
    restricted to `partition` before it is joined, and with `is_sample` to the pairs in `rows` as well.
    """
    query_condition = partition.query_condition if partition else "true"
    counts = Feature("", "user_product_counts", "", "", ("query_id", "product_key"), is_profile=True)
    joins = {
        feature.alias: _format_join(feature, partition, is_sample)
        for feature in (counts, *features)
        if feature.model != "candidates"
    }
    values = [
        f"coalesce(cast({'base' if feature.model == 'candidates' else feature.alias}.{feature.column} as float), "
        f"cast('NaN' as float)) as f{index}"
        for index, feature in enumerate(features)
    ]
    return f"""
        with base as (select * from {rows} as base_rows where {query_condition}),
        queries as (select * from query_index where {query_condition})
        select {", ".join([*columns, *values])}
        from base
        inner join queries on base.query_id = queries.query_id
        left join catalogue as products on base.product_key = products.product_key
        left join product_slots as slots on base.product_key = slots.product_key
        {" ".join(joins.values())}
    """


def _format_join(feature: Feature, partition: Partition | None, is_sample: bool) -> str:
    query_column = "queries.profile_id" if feature.is_profile else "base.query_id"
    sides = {key: f"{side}.{key}" for key, side in _QUERY_SIDE_KEYS.items()}
    sides |= {"query_id": query_column, "group_key": f"slots.{feature.slot}"}
    filters = ["true"]
    if partition and "query_id" in feature.grain:
        profile_condition = f"query_id between {partition.first_profile} and {partition.last_profile}"
        filters.append(profile_condition if feature.is_profile else partition.query_condition)
    if partition and "snapshot_id" in feature.grain:
        filters.append(f"snapshot_id between {partition.first_snapshot} and {partition.last_snapshot}")
    if feature.slot is not None:
        filters.append(f"group_key in (select {feature.slot} from product_slots)")
    relation = f"select * from {feature.model} as feature_rows"
    if is_sample and "product_key" in feature.grain and len(feature.grain) > 1:
        pairs = ", ".join(f"{sides[key]} as {key}" for key in feature.grain)
        sample = f"select {pairs} from base inner join queries on base.query_id = queries.query_id"
        relation += f" semi join ({sample}) as sampled using ({', '.join(feature.grain)})"
    conditions = " and ".join(f"{sides[key]} = {feature.alias}.{key}" for key in feature.grain)
    return f"left join ({relation} where {' and '.join(filters)}) as {feature.alias} on {conditions}"


def stream_candidates(warehouse: Warehouse, features: Sequence[Feature], partition: Partition) -> Iterator[Batch]:
    for rows in warehouse.stream_batches(format_frame_sql(features, "candidates", CANDIDATE_COLUMNS, partition)):
        yield Batch.from_arrow(rows, len(features))


def read_training_rows(
    warehouse: Warehouse,
    task: str,
    features: Sequence[Feature],
    heads: Sequence[str],
    folds: Sequence[str] = _FITTED_FOLDS,
) -> Batch:
    """The sampled rows, sorted. The key label_<head> is 1, 0, or -1 for a row that the head didn't sample."""
    labels = ", ".join(
        f"cast(max(case when head = '{head}' then cast(is_positive as int) else -1 end) as tinyint) as label_{head}"
        for head in heads
    )
    rows = f"""
        select candidates.*, sampled.* exclude (query_id, product_key)
        from candidates
        inner join (select query_id, product_key, {labels} from training_rows group by all) as sampled
            using (query_id, product_key)
    """
    return _read_rows(warehouse, task, features, rows, [f"base.label_{head}" for head in heads], folds)


def read_query_rows(warehouse: Warehouse, task: str, features: Sequence[Feature], label_condition: str) -> Batch:
    """One row for each training and validation query, labelled by whether any of its labels meets the condition."""
    rows = f"""
        select query_id, 0 as product_key, weight,
            query_id in (select query_id from labels where {label_condition}) as label
        from query_cuts
    """
    return _read_rows(warehouse, task, features, rows, ["base.label", "base.weight"], _FITTED_FOLDS)


def _read_rows(
    warehouse: Warehouse, task: str, features: Sequence[Feature], rows: str, labels: list[str], folds: Sequence[str]
) -> Batch:
    warehouse.execute(f"""
        create or replace temp table frame_rows as
        select * from ({rows})
        where query_id in (select query_id from query_index where task = '{task}' and fold in ('{"', '".join(folds)}'))
    """)
    columns = ["base.query_id", "base.product_key", "queries.user_key", "queries.fold = 'train' as is_train", *labels]
    matrix = np.empty((warehouse.fetch_scalar("select count(*) from frame_rows"), len(features)), np.float32, "F")
    keys, row_count = [], 0
    for partition in iterate_partitions(warehouse, task, folds):
        sql = format_frame_sql(features, "frame_rows", columns, partition, is_sample=True)
        for record_batch in warehouse.stream_batches(sql):
            batch = Batch.from_arrow(record_batch, len(features))
            matrix[row_count : row_count + len(batch.features)] = batch.features
            row_count += len(batch.features)
            keys.append(batch.keys)
    warehouse.execute("drop table frame_rows")
    sorted_keys, order = sort_by_pair(concatenate_columns(keys))
    for column in matrix.T:
        column[:] = column[order]
    return Batch(sorted_keys, matrix)
