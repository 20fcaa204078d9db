"""Scores that were computed outside Basketry.

`add_scores` only reads the warehouse. It stores the lists that the scores give in a file under the build's id, and
`evaluate` imports the files of the build that it evaluates.
"""

import hashlib
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from basketry.build.compiler import load_graph
from basketry.errors import UsageError
from basketry.publish.files import replace_atomically
from basketry.publish.layout import PRIVATE
from basketry.publish.metadata import RunMetadata
from basketry.training.arrays import Columns, concatenate_columns, sort_by_pair
from basketry.training.candidate_frames import CandidateFrames
from basketry.training.frames import CANDIDATE_COLUMNS, format_frame_sql, iterate_partitions
from basketry.training.model import ENSEMBLE, GATED_ENSEMBLE, TaskModel
from basketry.training.rankers import RANKER_NAMES
from basketry.training.reorder_sets import Repeats
from basketry.training.scoring import EXPECTED_F1, Scorer, is_in_scope
from basketry.warehouse import Warehouse, format_parquet_scan

_COLUMNS = ["query_id", "product_id", "score"]
_EVALUATED_FOLDS = ("validation", "test")
_MAX_NAME_LENGTH = 64
_SET_STRATEGIES = (EXPECTED_F1, "threshold", "half", "probability", "last_order", "calibrated")
_REMEDY = "Score the frame that get_candidates returns for the current build."


def add_scores(frames: CandidateFrames, workspace: Path, name: str, frame: Any, list_name: str | None) -> list[str]:
    """Validate all of `frame`, then store a file for each task, fold and list in it. Returns messages for the user."""
    warehouse = frames.warehouse
    _check_name(warehouse, name)
    _load_scores(warehouse, frame)
    messages, tables = [], {}
    for task, fold in warehouse.fetch_rows("select distinct task, fold from added_scores order by all"):
        lists = frames.get_lists(task, list_name)
        if fold not in _EVALUATED_FOLDS:
            messages.append(f"{name}: the scores of the fold {fold} are not stored. Only validation and test are used.")
            continue
        rows = _read_scored_candidates(warehouse, task, fold)
        for spec in _select_scored_lists(rows, lists, fold):
            entries = _select_entries(warehouse, rows, spec, name)
            labels = {"task": task, "fold": fold, "list": spec["list"], "strategy": name}
            row_count = len(entries["query_id"])
            columns = {key: entries[key] for key in ("query_id", "list_rank", "product_key", "score")}
            tables[f"{_hash_name(name)}.{task}.{fold}.{spec['list']}.parquet"] = pa.table(
                columns | {key: pa.repeat(value, row_count) for key, value in labels.items()}
            )
            messages.append(f"{name}: stored the fold {fold} of {task}, list {spec['list']}. `evaluate` compares it.")
    directory = _get_directory(workspace, frames.build_id)
    directory.mkdir(parents=True, exist_ok=True)
    for earlier_build in set(directory.parent.iterdir()) - {directory}:
        shutil.rmtree(earlier_build, ignore_errors=True)
    for file_name, table in tables.items():
        with replace_atomically(directory / file_name) as temporary:
            pyarrow.parquet.write_table(table, temporary)
    return messages


def remove_scores(frames: CandidateFrames, workspace: Path, name: str) -> None:
    paths = list(_get_directory(workspace, frames.build_id).glob(f"{_hash_name(name)}.*.parquet"))
    if not paths:
        raise UsageError(f'The current build has no scores named "{name}".')
    for path in paths:
        path.unlink()


def import_scores(warehouse: Warehouse, workspace: Path) -> bool:
    """Replace the custom rows of `scores` with this build's files. Returns whether there were or are any."""
    directory = _get_directory(workspace, RunMetadata(warehouse).read("build_id"))
    had_scores = delete_custom_scores(warehouse)
    if not any(directory.glob("*.parquet")):
        return had_scores
    # A ranker that was trained since may have taken the name.
    rows = f"(from {format_parquet_scan(directory)} where strategy not in (select strategy from scored_strategies))"
    queries = {
        "scores": f"select query_id, list, strategy, list_rank, nullif(product_key, 0) product_key, score from {rows}",
        "scored_strategies": f"""
            select task, list, strategy, true as is_custom, if(min(fold) = max(fold), min(fold), null) as only_fold
            from {rows} group by task, list, strategy
        """,
    }
    for table, sql in queries.items():
        columns = warehouse.connection.sql(sql).to_arrow_table()
        warehouse.append_rows(table, {name: columns[name].combine_chunks() for name in columns.column_names})
    return True


def delete_custom_scores(warehouse: Warehouse) -> bool:
    """Returns whether there were any."""
    if not warehouse.fetch_rows("from scored_strategies where is_custom"):
        return False
    warehouse.delete_rows("scores", "strategy in (select strategy from scored_strategies where is_custom)")
    warehouse.delete_rows("scored_strategies", "is_custom")
    return True


def _get_directory(workspace: Path, build_id: str | None) -> Path:
    return workspace / PRIVATE / "scores" / str(build_id)


def _hash_name(name: str) -> str:
    return hashlib.sha256(str(name).encode()).hexdigest()[:16]


def _check_name(warehouse: Warehouse, name: object) -> None:
    if (
        not isinstance(name, str)
        or not name.isprintable()
        or not 0 < len(name.strip()) <= len(name) <= _MAX_NAME_LENGTH
    ):
        raise UsageError(f"name must be a string of 1 to {_MAX_NAME_LENGTH} printable characters, not {name!r:.80}.")
    trained = [row[0] for row in warehouse.fetch_rows("select strategy from scored_strategies where not is_custom")]
    reserved = [*RANKER_NAMES, ENSEMBLE, GATED_ENSEMBLE, *_SET_STRATEGIES, *load_graph().variables["strategies"]]
    if name.strip().lower() in map(str.lower, [*reserved, *trained]):
        raise UsageError(f'"{name}" is the name of a built-in strategy or a trained ranker. Choose another name.')


def _convert_to_arrow(frame: Any) -> pa.Table:
    import pandas as pd

    try:
        if not isinstance(frame, pd.DataFrame):
            frame = pa.table(frame)
        names = list(frame.columns if isinstance(frame, pd.DataFrame) else frame.column_names)
        for name in _COLUMNS:
            if names.count(name) != 1:
                raise UsageError(f"The scores have {names.count(name)} columns named {name}. They need exactly one.")
        return pa.table({name: pa.array(frame[name], from_pandas=True) for name in _COLUMNS})
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise UsageError(f"The scores must be a frame with the columns {', '.join(_COLUMNS)}: {error}") from None


def _load_scores(warehouse: Warehouse, frame: Any) -> None:
    """Create the temporary table added_scores, or refuse the first kind of invalid row."""
    table = _convert_to_arrow(frame)
    if not table.num_rows:
        raise UsageError(f"The scores have no rows. {_REMEDY}")
    warehouse.connection.register("given_scores", table)
    warehouse.execute("""
        create temp table added_scores as
        select queries.query_id, queries.task, queries.fold, catalogue.product_key,
            try_cast(given.score as double) as score, candidates.query_id is not null as is_candidate,
            given.query_id as given_query_id, given.product_id as given_product_id
        from given_scores as given
        left join query_index as queries on try_cast(given.query_id as double) = queries.query_id::double
        left join catalogue on given.product_id::varchar = catalogue.product_id
        left join candidates
            on queries.query_id = candidates.query_id and catalogue.product_key = candidates.product_key
    """)
    is_duplicate = (
        "(query_id, product_key) in (select query_id, product_key from added_scores group by all having count(*) > 1)"
    )
    problems = {
        "not coalesce(isfinite(score), false)": "a score that is NaN, infinite, missing or not a number.",
        "query_id is null": f"an unknown query_id. {_REMEDY}",
        "product_key is null": "an unknown product_id. Ids are text, so 007 is not 7.",
        "not is_candidate": f"an unknown key: the product is not a candidate of that query. {_REMEDY}",
        is_duplicate: "a duplicate query_id and product_id.",
    }
    for condition, problem in problems.items():
        for row_count, query_id, product_id in warehouse.fetch_rows(f"""
            select count(*) over (), given_query_id, given_product_id from added_scores where {condition}
            order by all limit 1
        """):
            raise UsageError(
                f"{row_count:,} of the {table.num_rows:,} rows, such as query_id {query_id} with product_id "
                f"{product_id!r}, have {problem}"
            )


def _read_scored_candidates(warehouse: Warehouse, task: str, fold: str) -> Columns:
    """Every candidate of the fold. Its score is NaN if it was given none."""
    rows = "(select query_id, product_key, score from candidates left join added_scores using (query_id, product_key))"
    columns = [*CANDIDATE_COLUMNS, "coalesce(base.score, 'NaN') as score"]
    parts = [
        warehouse.fetch_arrays(format_frame_sql([], rows, columns, partition))
        for partition in iterate_partitions(warehouse, task, [fold])
    ]
    return sort_by_pair(concatenate_columns(parts))[0]


def _select_scored_lists(rows: Columns, lists: list[dict[str, Any]], fold: str) -> Iterator[dict[str, Any]]:
    """The one list if its candidates all have scores, or of several, those whose candidates are the scored rows."""
    lists = [spec for spec in lists if not spec["is_set"] or spec["metric"] == "f1"]
    if not lists:
        raise UsageError("list_name names a list of reminders, which takes no scores. Score buy_again.")
    is_scored, has_match = ~np.isnan(rows["score"]), False
    for spec in lists:
        is_needed = is_in_scope(spec["scope"], rows["is_repeat"])
        if is_scored[is_needed].all() and (len(lists) == 1 or not is_scored[~is_needed].any()):
            has_match = True
            yield spec
    if not has_match:
        is_needed = is_in_scope(lists[0]["scope"], rows["is_repeat"])
        unscored = rows["query_id"][is_needed & ~is_scored]
        raise UsageError(
            f"The fold {fold} is partly scored: {len(unscored):,} of the {is_needed.sum():,} candidates of the list "
            f"{lists[0]['list']} have no score, the first in query_id {unscored[0]}. {_REMEDY}"
        )


def _select_entries(warehouse: Warehouse, rows: Columns, spec: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    """The list of each query, selected as our own rankers' are."""
    scores = np.nan_to_num(rows["score"])
    if not spec["is_set"]:
        scorer = Scorer(TaskModel(), {}, warehouse.fetch_record("settings"), {spec["list"]: spec}, {})
        entries = scorer.select_list(rows, spec["list"], name, scores, scores)[1]
        return entries | {"score": entries["score"].clip(-1e38, 1e38).astype(np.float32)}
    if not ((scores >= 0) & (scores <= 1))[rows["is_repeat"]].all():
        raise UsageError(
            f"The list {spec['list']} is the set with the highest expected F1, so its scores must be probabilities "
            f"from 0 to 1. They range from {scores.min():g} to {scores.max():g}."
        )
    repeats = Repeats.from_candidates(rows, scores)
    none_probabilities = repeats.estimate_none(np.ones(len(repeats.query_ids)), none_weight=0)
    return repeats.to_entries(*repeats.select_by_expected_f1(none_probabilities), none_probabilities)
