"""Live scoring on the executors, by the same Scorer as on one machine."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from basketry.build.features import Feature
from basketry.spark.project import SparkProject
from basketry.training.frames import CANDIDATE_COLUMNS, Batch, Partition, format_frame_sql
from basketry.training.model import Model
from basketry.training.scoring import Scorer

_SCORE_TABLES = ("scores", "probabilities")
_FRAME_TABLES = ("candidates", "query_index", "catalogue", "product_slots", "user_product_counts")
# A Spark task holds the keys and scores of its candidates, but only one Arrow batch of their features.
_CANDIDATES_PER_PARTITION = 2_000_000


@dataclass(frozen=True)
class _SavedScorer:
    """A Scorer that can be pickled: each executor loads the rankers from `rankers_directory`."""

    rankers_directory: Path
    workspace: Path
    task: str
    arguments: dict[str, Any]

    def load(self) -> Scorer:
        model = Model.load(self.rankers_directory, 1, self.workspace).tasks[self.task]
        return Scorer(model=model, **self.arguments)


def score_live(
    project: SparkProject, task: str, scorer: Scorer, features: Sequence[Feature], rankers_directory: Path
) -> None:
    """Append the task's live results to `scores` and `probabilities`."""
    from pyspark.sql.pandas.types import to_arrow_schema

    [(query_count, *bounds)] = project.warehouse.fetch_rows(f"""
        select count(*), min(query_id), max(query_id), min(profile_id), max(profile_id), 0, 0
        from query_index where task = '{task}' and fold = 'live'
    """)
    if not query_count:
        return
    project.start_session()
    spark, names = project.spark, {*_FRAME_TABLES, *_SCORE_TABLES, *(feature.model for feature in features)}
    project.register(names)
    # The frame's SQL has unqualified names, and Spark has no search path.
    for name in names:
        if project.graph.nodes[name].schema == "main":
            spark.table(f"main.{name}").createOrReplaceTempView(name)
    budget = project.warehouse.fetch_scalar(f"select candidate_budget from task_plans where task = '{task}'")
    partition_count = max(query_count * budget // _CANDIDATES_PER_PARTITION + 1, spark.sparkContext.defaultParallelism)
    frame = spark.sql(format_frame_sql(features, "candidates", CANDIDATE_COLUMNS, Partition(*bounds)))
    # One pass gives the rows of both tables. The columns of `probabilities` are among those of `scores`.
    schema = spark.table("scores").schema.add("destination", "string")
    arguments = {name: value for name, value in vars(scorer).items() if name != "model"}
    saved_scorer = _SavedScorer(rankers_directory, project.workspace, task, arguments)
    score = partial(_score_partition, saved_scorer, to_arrow_schema(schema))
    frame.repartition(partition_count, "query_id").mapInArrow(score, schema).write.saveAsTable("live_results")
    for table in _SCORE_TABLES:
        rows = spark.table("live_results").where(f"destination = '{table}'")
        project.append_frame(table, rows.select(*project.warehouse.get_column_types(table)))
    spark.sql("drop table live_results")


def _score_partition(
    saved_scorer: _SavedScorer, schema: pa.Schema, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    scorer = saved_scorer.load()
    rows = scorer.score_batches(Batch.from_arrow(batch, len(scorer.model.features)) for batch in batches)
    for table, columns in () if rows is None else scorer.generate_results(rows):
        row_count = len(columns["query_id"])
        values = columns | {"destination": pa.repeat(table, row_count)}
        # As in Warehouse.append_rows, omitted columns and NaN become null.
        arrays = [pa.array(values.get(name, pa.nulls(row_count)), from_pandas=True) for name in schema.names]
        yield pa.record_batch(arrays, names=schema.names).cast(schema)
