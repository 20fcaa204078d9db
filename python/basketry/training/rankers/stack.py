"""A bagged stack: members learn from bootstrap samples of half the users, and are weighed on the other half."""

from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from basketry.training.rankers.base import Ranker
from basketry.training.rankers.frame import Floats, Frame
from basketry.training.rankers.lightgbm import LightGBMClassifier
from basketry.training.rankers.networks import Logistic, PointwiseNetwork, fit_logistic
from basketry.training.rankers.parameters import Parameter
from basketry.training.rankers.xgboost import XGBoostClassifier

_MEMBER_CLASSES = (LightGBMClassifier, XGBoostClassifier, PointwiseNetwork, Logistic)
_MAX_META_ROWS = 400_000
_META_FILE = "meta.npz"


class Stack(Ranker):
    name = "stack"
    schema: ClassVar = {"alpha": Parameter(1.0, 1e-6), "max_iter": Parameter(200, 1)}

    def __init__(self, thread_count: int = 1, seed: int = 0) -> None:
        super().__init__(thread_count, seed)
        self.members = [member_class(thread_count, seed) for member_class in _MEMBER_CLASSES]

    def _fit(self, train: Frame, validation: Frame | None) -> NDArray[Any]:
        generator = np.random.default_rng(self.seed)
        users, user_of_row = np.unique(train.users, return_inverse=True)
        member_users = generator.permutation(len(users))[: (len(users) + 1) // 2]
        for member in self.members:
            draws = np.bincount(generator.choice(member_users, len(member_users)), minlength=len(users))
            rows = np.repeat(np.arange(len(train)), draws[user_of_row])
            member.thread_count, member.seed = self.thread_count, self.seed
            member.fit(train.select_rows(rows), validation)

        # The meta-model needs only the scores, which are much smaller than another copy of the features.
        scored = replace(train, features=self._score_members(train.features))
        held_out = scored.select_rows(~np.isin(user_of_row, member_users)).sample_rows(_MAX_META_ROWS, self.seed)
        if held_out.has_both_labels():
            weights, self._bias = fit_logistic(held_out.features, held_out.labels, **self.get_parameters())
            self._weights = weights[:, 0]
        else:
            self._weights = np.full(len(self.members), 1 / len(self.members), np.float32)
            self._bias = np.zeros(1, np.float32)
        return np.asarray(np.abs(self._weights) @ np.array([member.get_importances() for member in self.members]))

    def _score_members(self, features: Floats) -> Floats:
        return np.column_stack([member.score(features) for member in self.members])

    def _score(self, features: Floats) -> Floats:
        return np.asarray((self._score_members(features) * self._weights).sum(axis=1) + self._bias)

    def _compute_contributions(self, features: Floats) -> Floats:
        total = np.zeros(features.shape, np.float32)
        for weight, member in zip(self._weights, self.members, strict=True):
            total += weight * member.compute_contributions(features)
        return total

    def _save(self, directory: Path) -> None:
        np.savez(directory / _META_FILE, weights=self._weights, bias=self._bias)
        for index, member in enumerate(self.members):
            member.save(directory / f"member_{index}")

    def _load(self, directory: Path) -> None:
        with np.load(directory / _META_FILE) as arrays:
            self._weights, self._bias = arrays["weights"], arrays["bias"]
        for index, member in enumerate(self.members):
            member.load(directory / f"member_{index}")
