"""The rankers' rows for use outside Basketry: as a frame, as Arrow batches, and as one SQL view for each task."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from basketry.build.features import Feature
from basketry.build.graph import Graph, Node
from basketry.errors import UsageError
from basketry.publish.metadata import RunMetadata
from basketry.resources import THREAD_COUNT
from basketry.training.arrays import encode_pairs
from basketry.training.frames import Partition, format_frame_sql, iterate_partitions
from basketry.warehouse import INTERNAL_SCHEMA, Warehouse, quote_identifier

if TYPE_CHECKING:
    import pandas as pd

FOLDS = ("train", "validation", "test", "live")
_KEY_COLUMNS = ("query_id", "user_id", "product_id", "label")
_VIEW_DESCRIPTION = (
    "One row per fold, list, query and candidate of the task {task}, with its label and the rankers' features. Filter "
    "on fold and list to get the frame of `get_candidates`. The fold train has only the rows that the rankers sampled."
)


class CandidateFrames:
    """Reads the frames of one build."""

    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse = warehouse
        metadata = RunMetadata(warehouse)
        self.build_id: str = metadata.read("build_id")
        self._features: dict[str, list[dict[str, Any]]] = metadata.read("frame_features")
        if not self._features:
            raise UsageError("The warehouse has no candidates yet. Run `basketry run` or `basketry build` first.")
        warehouse.execute(f"set search_path = '{INTERNAL_SCHEMA},main'")

    def get_lists(self, task: str, list_name: str | None) -> list[dict[str, Any]]:
        """The task's rows of `lists`, in order, or only that of `list_name`."""
        if task not in self._features:
            raise UsageError(f'The warehouse has no task "{task}". Choose from {", ".join(self._features)}.')
        lists = self.warehouse.fetch_records(f"from lists where task = '{task}' order by list_number")
        if matches := [spec for spec in lists if list_name in (None, spec["list"])]:
            return matches
        names = ", ".join(spec["list"] for spec in lists)
        raise UsageError(f'The task {task} has no list "{list_name}". Choose from {names}.')

    def stream_batches(self, fold: str, task: str | None, list_name: str | None) -> pa.RecordBatchReader:
        """The frame in batches of no particular order. Memory holds one partition's joins at a time."""
        reader = self._open_reader(fold, task, list_name)
        schema = reader.schema.remove(len(reader.schema) - 1)
        return pa.RecordBatchReader.from_batches(schema, (batch.drop_columns("product_key") for batch in reader))

    def read_frame(self, fold: str, task: str | None, list_name: str | None) -> pd.DataFrame:
        """The frame in the rankers' order, in which each query's rows are adjacent."""
        import pandas as pd

        table = self._open_reader(fold, task, list_name).read_all()
        order = np.argsort(encode_pairs({name: table[name].to_numpy() for name in ("query_id", "product_key")}))
        keys = table.select(_KEY_COLUMNS).take(order).to_pandas()
        columns = {name: table[name] for name in table.column_names[len(_KEY_COLUMNS) : -1]}
        names, matrix = list(columns), np.empty((len(columns), len(order)), np.float32)
        del table

        def copy_column(index: int) -> None:
            np.take(columns.pop(names[index]).to_numpy(), order, out=matrix[index], mode="clip")

        with ThreadPoolExecutor(THREAD_COUNT) as pool:
            list(pool.map(copy_column, range(len(names))))
        return pd.concat([keys, pd.DataFrame(matrix.T, columns=names, copy=False)], axis=1)

    def _open_reader(self, fold: str, task: str | None, list_name: str | None) -> pa.RecordBatchReader:
        """The frame's columns, then product_key."""
        if fold not in FOLDS:
            raise UsageError(f'fold is "{fold}". Choose from {", ".join(FOLDS)}.')
        if fold != "live" and not self.warehouse.fetch_scalar("select has_backtest from settings"):
            raise UsageError(f"A refreshed warehouse has no {fold} fold. Run `basketry run` or `basketry build` first.")
        task = task or next(iter(self._features))
        spec = self.get_lists(task, list_name)[0]
        features = [replace(Feature(**fields), grain=tuple(fields["grain"])) for fields in self._features[task]]
        values = ", ".join(f"f{index} as {name}" for index, name in enumerate(map(_quote_column_name, features)))

        def format_sql(partition: Partition | None) -> str:
            rows = _format_rows_sql(spec, features, fold, partition)
            return f"select {', '.join(_KEY_COLUMNS)}, {values}, product_key from ({rows})"

        def generate_batches() -> Iterator[pa.RecordBatch]:
            for partition in iterate_partitions(self.warehouse, task, [fold]):
                yield from self.warehouse.stream_batches(format_sql(partition))

        with self.warehouse.keep_join_order():
            schema = self.warehouse.connection.sql(f"{format_sql(None)} limit 0").to_arrow_table().schema
        return pa.RecordBatchReader.from_batches(schema, generate_batches())


def get_column_name(feature: Feature) -> str:
    """A name that needs no quotes in SQL, and that LightGBM and XGBoost accept."""
    return "__".join(filter(None, (feature.model, feature.column, feature.slot)))


def write_candidate_views(
    warehouse: Warehouse, metadata: RunMetadata, graph: Graph, features: Mapping[str, Sequence[Feature]]
) -> None:
    """Record each task's features for `CandidateFrames`, and create its view <task>_candidates."""
    from basketry.build.project import write_comments

    metadata.write(frame_features={task: list(map(asdict, features[task])) for task in features})
    for task in set(graph.variables["tasks"]) - set(features):
        if warehouse.fetch_rows(f"from duckdb_views() where view_name = '{task}_frame_rows'"):
            warehouse.execute(f"drop view if exists main.{task}_candidates; drop view {task}_frame_rows")
    for task, task_features in features.items():
        selects = [
            f"select '{spec['list']}' as list, * from ({_format_rows_sql(spec, task_features)})"
            for spec in warehouse.fetch_records(f"from lists where task = '{task}' order by list_number")
        ]
        values = [f"nullif(f{index}, 'NaN') as {_quote_column_name(item)}" for index, item in enumerate(task_features)]
        # A view resolves names in its own schema, so the joins are in a view beside the intermediate models.
        warehouse.execute(f"""
            create or replace view {INTERNAL_SCHEMA}.{task}_frame_rows as {" union all ".join(selects)};
            create or replace view main.{task}_candidates as
            select {", ".join([*_KEY_COLUMNS, *values])}, fold, list from {INTERNAL_SCHEMA}.{task}_frame_rows
        """)
        description, columns = _VIEW_DESCRIPTION.format(task=task), _describe_columns(graph, task_features)
        write_comments(warehouse, Node(f"{task}_candidates", "", "view", "main", [], {}, [], description, columns))


def _describe_columns(graph: Graph, features: Sequence[Feature]) -> dict[str, dict[str, Any]]:
    texts = {name: graph.nodes["query_cuts"].columns[name]["description"] for name in ("query_id", "fold")}
    texts |= {name: graph.nodes["recommendations"].columns[name]["description"] for name in ("product_id", "list")}
    texts["user_id"] = "The user's id. Null for a guest, and for a live query that several users without history share."
    texts["label"] = "1 if the list's outcome followed the cutoff for this product, and else 0. Null in the fold live."
    for feature in features:
        declared = graph.nodes[feature.model].columns.get(feature.column, {}).get("description", "")
        if feature.model == "candidates" and not declared:
            declared = f"The product's rank in the source {feature.column.removesuffix('_rank')}, if that proposes it."
        origin = f"{feature.model}{f", for the product's {feature.slot}" if feature.slot else ''}"
        texts[get_column_name(feature)] = f"{declared} From {origin}.".strip()
    return {name: {"description": text} for name, text in texts.items()}


def _quote_column_name(feature: Feature) -> str:
    return quote_identifier(get_column_name(feature))


def _format_rows_sql(
    spec: Mapping[str, Any], features: Sequence[Feature], fold: str | None = None, partition: Partition | None = None
) -> str:
    """One list's candidates, of one fold or of all, with their keys and the features f0, f1 and so on."""
    is_sampled = f"""
        (candidates.query_id, candidates.product_key)
        in (select query_id, product_key from training_rows where head = '{spec["head"]}')
    """
    rows = f"""(
        select candidates.*, users.user_id,
            cast(case when users.fold != 'live' then labels.query_id is not null end as tinyint) as label
        from candidates
        inner join (
            select query_id, fold, case when count(*) = 1 then min(user_id) end as user_id
            from query_cuts where task = '{spec["task"]}' group by all
        ) as users on candidates.query_id = users.query_id
        left join (from labels where outcome = '{spec["outcome"]}') as labels
            on candidates.query_id = labels.query_id and candidates.product_key = labels.product_key
        where {f"users.fold != 'train' or {is_sampled}" if fold in (None, "train") else "true"}
    )"""
    columns = [
        *("base.query_id", "base.user_id", "products.product_id", "base.label", "base.product_key", "queries.fold"),
        "case when user_product_counts.query_id is null then 'new' else 'repeat' end as scope",
    ]
    frame = format_frame_sql(features, rows, columns, partition)
    return f"from ({frame}) where '{spec['scope']}' in ('all', scope)"
