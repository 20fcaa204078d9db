"""Fitting one task's rankers on the sampled rows, calibrating them on validation, and scoring the held-out folds."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketry.build.features import Feature
from basketry.progress import Progress
from basketry.resources import THREAD_COUNT
from basketry.training.arrays import Columns, concatenate_columns, encode_pairs, select_rows
from basketry.training.calibration import Calibrator, sigmoid
from basketry.training.expected_f1 import tune_threshold
from basketry.training.frames import Batch, read_query_rows, read_training_rows
from basketry.training.model import Head, Member, TaskModel
from basketry.training.rankers import Frame, Ranker, create_ranker, fit_in_parallel
from basketry.training.reorder_sets import NONE_WEIGHTS, Repeats
from basketry.training.scoring import EXPECTED_F1, Scorer, is_in_scope, score_partitions, write_results
from basketry.warehouse import Warehouse

# With fewer positives than these, a head is left to the SQL strategies.
MIN_TRAIN_POSITIVES, MIN_VALIDATION_POSITIVES = 100, 20
_ACTIVITY_LABELS = {"any_purchase": "true", "any_reorder": "is_repeat"}
_UNCALIBRATED = Calibrator([0.0, 1.0], [0.0, 1.0])


class Trainer:
    def __init__(
        self,
        warehouse: Warehouse,
        task: str,
        declaration: Mapping[str, Any],
        features: Sequence[Feature],
        progress: Progress,
    ) -> None:
        self.warehouse, self.task, self.declaration, self.progress = warehouse, task, declaration, progress
        self.model = TaskModel()
        # The scope of each head that has enough positives.
        self.head_scopes: dict[str, str] = dict(
            warehouse.fetch_rows(f"""
                select head, scope from heads
                inner join query_index using (task)
                inner join training_rows using (head, query_id)
                where task = '{task}' and is_positive
                group by all
                having count(*) filter (where fold = 'train') >= {MIN_TRAIN_POSITIVES}
                    and count(*) filter (where fold = 'validation') >= {MIN_VALIDATION_POSITIVES}
                order by head desc
            """)
        )
        self.features: list[Feature] = []
        if self.head_scopes:
            progress.step(f"{task}: reading the training rows")
            rows = read_training_rows(warehouse, task, features, list(self.head_scopes))
            # A column that never varies teaches nothing, so it is never joined again.
            indices = [index for index, column in enumerate(rows.features.T) if _is_variable(column)] or [0]
            for position, index in enumerate(indices):
                rows.features[:, position] = rows.features[:, index]
            self._rows = Batch(rows.keys, rows.features[:, : len(indices)])
            self.features = [features[index] for index in indices]
            self.model.features = [feature.name for feature in self.features]

    def select_frame(self, head: str, is_train: bool | None) -> Frame:
        """The head's sampled rows of the training fold, of the validation fold, or with None all that were read."""
        frame = self._rows.to_frame(self._rows.keys[f"label_{head}"])
        return frame.select_rows(
            (frame.labels >= 0) & (self._rows.keys["is_train"] == is_train if is_train is not None else True)
        )

    def fit(self, rankers: Sequence[str] | None, parameters: Mapping[str, Mapping[str, Any]], workspace: Path) -> None:
        """Fit these rankers, or else the task's, on the training fold. They stop early on validation."""
        fits: list[tuple[Ranker, Frame, Frame | None]] = []
        for name, scope in self.head_scopes.items():
            members = {
                key: Member(create_ranker(key, THREAD_COUNT, parameters.get(key), workspace=workspace), _UNCALIBRATED)
                for key in rankers or self.declaration["rankers"]
            }
            self.model.heads[name] = Head(members, scope)
            train, validation = self.select_frame(name, True), self.select_frame(name, False)
            fits += [(member.ranker, train, validation) for member in members.values()]
        self.progress.step(f"{self.task}: fitting {len(fits)} rankers")
        fit_in_parallel(fits, THREAD_COUNT)
        if "top" in self.model.heads and "activity" in self.declaration:
            self._fit_activity()

    def refit(self, with_test: bool = False, only_cheap: bool = False) -> None:
        """Fit again, for as many rounds, on the training and validation folds and, `with_test`, on the test fold.

        No held-out rows remain, so each new ranker is calibrated to the probabilities of the ranker that it replaces.
        """
        members = [
            (name, member)
            for name, head in self.model.heads.items()
            for member in head.members.values()
            if member.ranker.is_cheap_to_fit or not only_cheap
        ]
        if not members:
            return
        self.progress.step(f"{self.task}: refitting {len(members)} rankers")
        samples = {name: self.select_frame(name, False).features for name in self.model.heads}
        targets = [sigmoid(member.predict_log_odds(samples[name])) for name, member in members]
        if with_test:
            self._append_test_rows()
        frames = {name: self.select_frame(name, None) for name in self.model.heads}
        fit_in_parallel([(member.ranker, frames[name], None) for name, member in members], THREAD_COUNT)
        for (name, member), target in zip(members, targets, strict=True):
            member.calibrator = Calibrator.fit(member.ranker.score(samples[name]), target)

    def backtest(self, scorer: Scorer, refit_for_test: bool) -> None:
        """Calibrate on every validation candidate, which undoes the sampling, and write both folds' lists."""
        self.progress.step(f"{self.task}: scoring the held-out folds")
        folds = ["validation"] if refit_for_test else ["validation", "test"]
        rows = concatenate_columns(list(score_partitions(self.warehouse, self.task, folds, scorer, self.features)))
        last_query = self.warehouse.fetch_scalar(
            f"select max(query_id) from query_index where task = '{self.task}' and fold = 'validation'"
        )
        validation = select_rows(rows, np.flatnonzero(rows["query_id"] <= last_query))
        for name in self.model.heads:
            self._calibrate(name, validation)
        for name, spec in scorer.lists.items():
            if spec["metric"] == "f1" and name in scorer.strategies:
                self._tune_set(scorer, name, validation)
        write_results(self.warehouse, scorer.generate_results(rows))
        if refit_for_test:
            self.refit()
            for rows in score_partitions(self.warehouse, self.task, ["test"], scorer, self.features):
                write_results(self.warehouse, scorer.generate_results(rows))

    def write_importances(self) -> None:
        groups = [feature.group for feature in self.features]
        for name, head in self.model.heads.items():
            for strategy, member in head.members.items():
                keys = {"task": self.task, "head": name, "strategy": strategy}
                self.warehouse.append_rows(
                    "importances",
                    {column: [value] * len(groups) for column, value in keys.items()}
                    | {
                        "feature": self.model.features,
                        "feature_group": groups,
                        "importance": member.ranker.get_importances(),
                    },
                )

    def _append_test_rows(self) -> None:
        if self.warehouse.fetch_scalar(f"""
            select count(*) from training_rows inner join query_index using (query_id)
            where task = '{self.task}' and fold = 'test'
        """):
            rows = read_training_rows(self.warehouse, self.task, self.features, list(self.head_scopes), ["test"])
            features = np.concatenate([self._rows.features.T, rows.features.T], axis=1).T
            self._rows = Batch(concatenate_columns([self._rows.keys, rows.keys]), features)

    def _fit_activity(self) -> None:
        features = [feature for feature in self.features if feature.is_user_level]
        if not features:
            return
        rows = read_query_rows(self.warehouse, self.task, features, _ACTIVITY_LABELS[self.declaration["activity"]])
        frame, is_train = rows.to_frame(rows.keys["label"]), rows.keys["is_train"]
        # Trees flatten the probabilities of the few users who order every period, who matter most to reminders.
        ranker, validation = create_ranker("logistic", THREAD_COUNT), frame.select_rows(~is_train)
        ranker.fit(frame.select_rows(is_train), validation)
        calibrator = Calibrator.fit(
            ranker.score(validation.features), validation.labels, rows.keys["weight"][~is_train]
        )
        # A linear model extrapolates, and validation is no evidence of a rate below one in its size.
        self.model.activity = Member(ranker, calibrator.with_floor(1 / (len(validation) + 2)))
        self.model.activity_features = [feature.name for feature in features]

    def _read_labels(self, head: str) -> Columns:
        return self.warehouse.fetch_arrays(f"""
            select query_id, product_key, is_repeat from labels
            inner join query_index using (query_id) inner join heads using (task, outcome)
            where task = '{self.task}' and head = '{head}' and fold = 'validation'
        """)

    def _calibrate(self, name: str, rows: Columns) -> None:
        head, labels = self.model.heads[name], self._read_labels(name)
        is_used = np.isin(rows["query_id"], labels["query_id"]) & is_in_scope(head.scope, rows["is_repeat"])
        is_positive = np.isin(encode_pairs(rows)[is_used], encode_pairs(labels))
        for strategy, member in head.members.items():
            scores = rows[f"{name}/{strategy}"][is_used]
            member.calibrator = Calibrator.fit(scores, is_positive)
            if not is_positive.all():
                self._write_metrics(name, strategy, _measure_separation(scores, is_positive))

    def _tune_set(self, scorer: Scorer, name: str, rows: Columns) -> None:
        """Choose the threshold, and where the probability of None comes from."""
        head_name = scorer.lists[name]["head"]
        log_odds = scorer.compute_log_odds(rows, head_name, EXPECTED_F1).astype(np.float64)
        repeats, labels = Repeats.from_candidates(rows, sigmoid(log_odds)), self._read_labels(head_name)
        if not len(repeats.rows):
            return
        is_hit = np.isin(encode_pairs(rows)[repeats.rows], encode_pairs(labels))
        repeat_queries = np.sort(labels["query_id"][labels["is_repeat"]])
        label_counts = np.subtract(
            *(np.searchsorted(repeat_queries, repeats.query_ids, side) for side in ("right", "left"))
        )
        self.model.thresholds[name] = tune_threshold(repeats.probabilities, is_hit, repeats.offsets, label_counts)
        if self.model.activity is not None:
            activity, f1 = scorer.compute_activity(rows), {}
            for source, weight in NONE_WEIGHTS.items():
                sets = repeats.select_by_expected_f1(repeats.estimate_none(activity, weight))
                f1[source] = repeats.compute_mean_f1(*sets, is_hit, label_counts)
                self._write_metrics("none", source, {"f1": f1[source]})
            self.model.none_weight = NONE_WEIGHTS[max(f1, key=f1.__getitem__)]

    def _write_metrics(self, head: str, strategy: str, values: Mapping[str, float]) -> None:
        keys = {"task": self.task, "head": head, "strategy": strategy}
        columns = {column: [value] * len(values) for column, value in keys.items()}
        self.warehouse.append_rows("ranker_metrics", columns | {"metric": list(values), "value": list(values.values())})


def _is_variable(column: NDArray[Any]) -> bool:
    return not (np.isnan(column).all() or (column == column[0]).all())


def _measure_separation(scores: NDArray[Any], is_positive: NDArray[Any]) -> dict[str, float]:
    """ROC-AUC and average precision, from one sort. Rows with equal scores count as one threshold."""
    everyone, positives = np.sort(scores), np.sort(scores[is_positive])
    below, up_to = (np.searchsorted(everyone, positives, side) for side in ("left", "right"))
    mean_rank, negative_count = np.mean((below + up_to + 1) / 2), len(everyone) - len(positives)
    precisions = (len(positives) - np.searchsorted(positives, positives, "left")) / (len(everyone) - below)
    return {
        "roc_auc": float((mean_rank - (len(positives) + 1) / 2) / negative_count),
        "average_precision": float(precisions.mean()),
    }
