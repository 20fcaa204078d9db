"""From batches of candidates to the rows of the sources `scores` and `probabilities`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from basketry.build.features import Feature
from basketry.training.arrays import Columns, concatenate_columns, find_offsets, sort_by_pair
from basketry.training.calibration import sigmoid
from basketry.training.frames import Batch, iterate_partitions, stream_candidates
from basketry.training.model import ENSEMBLE, GATED_ENSEMBLE, Head, TaskModel
from basketry.training.reorder_sets import Repeats
from basketry.training.selection import select_top_rows
from basketry.warehouse import Warehouse

# The key of the activity model's raw scores among the scored rows.
ACTIVITY = "activity"
EXPECTED_F1 = "expected_f1"
# An unpublished list, without the variant and category rules, for a competition's file.
SUBMISSION, _SUBMISSION_SIZE = "submission", 12
# Before a list's name, it marks all of the list's scored candidates, which campaign_pools reads.
_POOL_PREFIX = "pool:"
# The same number as in published_strategies.sql.
_DEFAULT_DUE_PROBABILITY = 0.3
# The same number as in strategy_assignments.sql, which makes the gated lists of these users.
MAX_COLD_START_ORDERS = 3
type ResultRows = tuple[str, dict[str, Any]]


@dataclass(frozen=True)
class Scorer:
    """Makes one task's lists for whole queries. It touches no table, so it can run on any executor."""

    model: TaskModel
    declaration: Mapping[str, Any]
    settings: Mapping[str, Any]
    # The rows of `lists` to make, by name, and the strategies to make each with.
    lists: Mapping[str, Mapping[str, Any]]
    strategies: Mapping[str, Sequence[str]]
    # Repeats below this probability are not stored.
    min_probability: float = 0.0

    def score_batches(self, batches: Iterable[Batch]) -> Columns | None:
        """The batches' keys and each needed ranker's raw scores, under "head/ranker", sorted by query and product."""
        parts = [batch.keys | dict(self._score_batch(batch)) for batch in batches]
        return sort_by_pair(concatenate_columns(parts))[0] if parts else None

    def compute_log_odds(self, rows: Columns, head_name: str, strategy: str) -> NDArray[np.float32]:
        head = self.model.heads[head_name]
        members = head.list_members(strategy)
        total = sum(head.members[name].calibrator.to_log_odds(rows[f"{head_name}/{name}"]) for name in members)
        return np.asarray(total / len(members), np.float32)

    def compute_activity(self, rows: Columns) -> NDArray[np.float64]:
        """For each query, the activity model's probability, or 1 without one."""
        starts = find_offsets(rows["query_id"])[:-1]
        if self.model.activity is None:
            return np.ones(len(starts))
        return self.model.activity.calibrator.to_probabilities(rows[ACTIVITY][starts])

    def generate_results(self, rows: Columns) -> Iterator[ResultRows]:
        """Names of tables, each with rows to append."""
        offsets, activity = find_offsets(rows["query_id"]), self.compute_activity(rows)
        scale: Any = 1.0 if self.declaration.get("has_probabilities", True) else np.nan
        if self.declaration.get("activity") == "any_purchase":
            scale = np.repeat(activity, np.diff(offsets))
        cache: dict[tuple[str, ...], tuple[NDArray[Any], NDArray[Any]]] = {}
        for name, strategies in self.strategies.items():
            head_name = self.lists[name]["head"]
            for strategy in strategies:
                key = (head_name, *self.model.heads[head_name].list_members(strategy))
                if key not in cache:
                    scores = self.compute_log_odds(rows, head_name, strategy)
                    cache[key] = scores, (sigmoid(scores.astype(np.float64)) * scale).astype(np.float32)
                scores, probabilities = cache[key]
                if self.lists[name]["is_set"]:
                    yield from self._generate_set(rows, name, strategy, probabilities, activity)
                else:
                    yield self.select_list(rows, name, strategy, scores, probabilities)

    def select_list(
        self, rows: Columns, name: str, strategy: str, scores: NDArray[Any], probabilities: NDArray[Any]
    ) -> ResultRows:
        """A ranked list for each query, under the variant and category rules."""
        spec, settings = self.lists[name], self.settings
        is_allowed = ~rows["is_control"] & is_in_scope(spec["scope"], rows["is_repeat"])
        if strategy == GATED_ENSEMBLE:
            is_allowed &= rows["order_count"] > MAX_COLD_START_ORDERS
        indices, ranks = select_top_rows(
            scores,
            find_offsets(rows["query_id"]),
            is_allowed,
            rows["variant_key"],
            rows["category_key"],
            spec.get("size") or settings["list_size"],
            int(spec["is_varied"] and settings["one_per_variant_group"]),
            (settings["max_per_category"] or 0) if spec["is_varied"] else 0,
        )
        entries = {column: rows[column][indices] for column in ("query_id", "product_key")}
        entries |= {"list_rank": ranks, "score": scores[indices], "probability": probabilities[indices]}
        return _label_entries(entries, name, strategy)

    def _generate_set(
        self, rows: Columns, name: str, strategy: str, probabilities: NDArray[Any], activity: NDArray[Any]
    ) -> Iterator[ResultRows]:
        if strategy in ("probability", EXPECTED_F1):
            indices = np.flatnonzero(rows["is_repeat"] & (probabilities >= self.min_probability))
            keys = {column: rows[column][indices] for column in ("query_id", "product_key")}
            yield "probabilities", keys | {"probability": probabilities[indices]}
        if self.lists[name]["metric"] != "f1":
            return
        repeats = Repeats.from_candidates(rows, probabilities)
        none_probabilities = repeats.estimate_none(activity, self.model.none_weight)
        if threshold := {"half": 0.5, "threshold": self.model.thresholds.get(name, 0.5)}.get(strategy):
            sizes, with_none = repeats.select_by_threshold(threshold)
        else:
            sizes, with_none = repeats.select_by_expected_f1(none_probabilities)
        yield _label_entries(repeats.to_entries(sizes, with_none, none_probabilities), name, strategy)

    def _score_batch(self, batch: Batch) -> Iterator[tuple[str, NDArray[Any]]]:
        needed = {
            (spec["head"], member)
            for name, spec in self.lists.items()
            for strategy in self.strategies.get(name, ())
            for member in self.model.heads[spec["head"]].list_members(strategy)
        }
        for head_name, member in sorted(needed):
            yield f"{head_name}/{member}", self.model.heads[head_name].members[member].ranker.score(batch.features)
        if self.model.activity is not None:
            _, first_rows, inverse = np.unique(batch.keys["query_id"], return_index=True, return_inverse=True)
            columns = [self.model.features.index(name) for name in self.model.activity_features]
            yield ACTIVITY, self.model.activity.ranker.score(batch.features[np.ix_(first_rows, columns)])[inverse]


def is_in_scope(scope: str, is_repeat: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.ones_like(is_repeat) if scope == "all" else is_repeat == (scope == "repeat")


def list_trained_strategies(head: Head, spec: Mapping[str, Any]) -> list[str]:
    """The strategies that a head's rankers give one list."""
    if not spec["is_set"]:
        return head.strategies
    if spec["metric"] == "f1":
        return [EXPECTED_F1, "threshold", "half", *(head.members if len(head.members) > 1 else ())]
    return ["probability"]


def create_scorer(
    warehouse: Warehouse,
    task: str,
    model: TaskModel,
    declaration: Mapping[str, Any],
    is_live: bool,
    is_gated: bool = False,
    has_submission: bool = False,
) -> Scorer:
    """A scorer of every trained strategy or, for live queries, of the published ones, recorded in scored_strategies."""
    settings = warehouse.fetch_record("settings")
    lists = {row["list"]: row for row in warehouse.fetch_records(f"select * from lists where task = '{task}'")}
    lists = {name: spec for name, spec in lists.items() if spec["head"] in model.heads}
    strategies = {name: list_trained_strategies(model.heads[spec["head"]], spec) for name, spec in lists.items()}
    can_be_gated = "cold_start" in declaration.get("gates", ()) and ENSEMBLE in strategies.get("top", ())
    if can_be_gated and (is_gated or model.choices.get("top") == GATED_ENSEMBLE):
        strategies["top"].append(GATED_ENSEMBLE)
    warehouse.delete_rows("scored_strategies", f"task = '{task}' and not is_custom")
    warehouse.insert_rows(
        "scored_strategies", [(task, name, strategy, False) for name, names in strategies.items() for strategy in names]
    )
    if not is_live:
        return Scorer(model, declaration, settings, lists, strategies)
    published = {
        name: [strategy]
        for name, names in strategies.items()
        if (strategy := model.choices.get(name, "probability")) in names
    }
    if has_submission and "top" in published:
        lists[SUBMISSION] = lists["top"] | {"is_varied": False, "size": _SUBMISSION_SIZE}
        published[SUBMISSION] = published["top"]
    for name in [name for name in published if name in strategies and settings["has_campaign_rules"]]:
        if not lists[name]["is_set"]:
            lists[_POOL_PREFIX + name] = lists[name] | {"is_varied": False, "size": np.iinfo(np.int32).max}
            published[_POOL_PREFIX + name] = published.pop(name)
    due_probability = settings["due_probability"] or model.thresholds.get("due", _DEFAULT_DUE_PROBABILITY)
    return Scorer(model, declaration, settings, lists, published, 0.999 * due_probability if "due" in lists else 1.0)


def score_partitions(
    warehouse: Warehouse, task: str, folds: Sequence[str], scorer: Scorer, features: Sequence[Feature]
) -> Iterator[Columns]:
    """The scored rows of these folds, a partition at a time."""
    for partition in iterate_partitions(warehouse, task, folds):
        if (rows := scorer.score_batches(stream_candidates(warehouse, features, partition))) is not None:
            yield rows


def write_test_pools(warehouse: Warehouse, task: str, live_scorer: Scorer, features: Sequence[Feature]) -> None:
    """Score the test fold with the published rankers, for the backtest of the campaign rules."""
    if pools := {name: names for name, names in live_scorer.strategies.items() if name.startswith(_POOL_PREFIX)}:
        scorer = replace(live_scorer, strategies=pools)
        for rows in score_partitions(warehouse, task, ["test"], scorer, features):
            write_results(warehouse, scorer.generate_results(rows))


def write_results(warehouse: Warehouse, results: Iterable[ResultRows]) -> None:
    for table, columns in results:
        warehouse.append_rows(table, columns)


def _label_entries(entries: Columns, name: str, strategy: str) -> ResultRows:
    row_count, product_keys = len(entries["query_id"]), entries["product_key"]
    labels = {"list": pa.repeat(name, row_count), "strategy": pa.repeat(strategy, row_count)}
    return "scores", entries | labels | {"product_key": pa.array(product_keys, mask=product_keys == 0)}
