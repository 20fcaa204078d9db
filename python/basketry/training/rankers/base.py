"""The interface that all rankers share."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from basketry.errors import RankerMismatchError
from basketry.training.rankers.frame import Floats, Frame
from basketry.training.rankers.parameters import Parameter, validate_parameters

MAX_FEATURE_VALUE = 1e30
_STATE_FILE = "ranker.json"


class Ranker(ABC):
    """Scores candidates. Trained on a single label or on constant features, it gives every row the same score."""

    name: str
    # A ranking objective's scores order one query's rows, and are not log-odds.
    has_ranking_objective = False
    # Whether a second fit costs so little that it is done by default.
    is_cheap_to_fit = False
    schema: ClassVar[dict[str, Parameter]] = {}

    def __init__(self, thread_count: int = 1, seed: int = 0) -> None:
        self.thread_count = thread_count
        self.seed = seed
        # The hyperparameters that override the defaults in `schema`.
        self.parameters: dict[str, Any] = {}
        # The number of boosting rounds that early stopping last selected.
        self.rounds: int | None = None
        self._importances = np.zeros(0)
        self._constant: float | None = None

    def set_parameters(self, parameters: Mapping[str, Any]) -> None:
        self.parameters = validate_parameters(self.name, self.schema, parameters)

    def get_parameters(self) -> dict[str, Any]:
        return {name: parameter.default for name, parameter in self.schema.items()} | self.parameters

    def fit(self, train: Frame, validation: Frame | None = None) -> None:
        """Stop early on `validation`. Without it, run `rounds` boosting rounds, or else a default number."""
        train = self._prepare_frame(train)
        if validation is not None:
            validation = self._prepare_frame(validation)
            validation = validation if validation.has_both_labels() else None
        if train.has_both_labels() and not all(_is_constant(column) for column in train.features.T):
            self._constant = None
            self._importances = self._fit(train, validation).astype(np.float64)
        else:
            positive_count = np.count_nonzero(train.labels)
            self._constant = math.log((positive_count + 0.5) / (len(train) - positive_count + 0.5))
            self._importances = np.zeros(train.features.shape[1])

    def score(self, features: Floats) -> Floats:
        """Each row's raw score: for a classifier, the log-odds among rows sampled as the training rows were."""
        features = self._prepare_features(features)
        if self._constant is not None or not len(features):
            return np.full(len(features), self._constant or 0.0, np.float32)
        return self._score(features).astype(np.float32, copy=False)

    def compute_contributions(self, features: Floats) -> Floats:
        """By row and feature. A row's contributions sum to its score minus a baseline that all rows share."""
        features = self._prepare_features(features)
        if self._constant is not None or not len(features):
            return np.zeros(features.shape, np.float32)
        return self._compute_contributions(features).astype(np.float32, copy=False)

    def get_importances(self) -> NDArray[np.float64]:
        """Each feature's share of the split gain or, without trees, of the mean absolute contribution."""
        return self._importances / (float(self._importances.sum()) or 1.0)

    def save(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        if self._constant is None:
            self._save(directory)
        state = {
            "name": self.name,
            "rounds": self.rounds,
            "constant": self._constant,
            "importance": self._importances.tolist(),
            "parameters": self.parameters,
            "seed": self.seed,
        }
        (directory / _STATE_FILE).write_text(json.dumps(state, default=str), encoding="utf-8")

    def load(self, directory: Path) -> None:
        try:
            state = json.loads((directory / _STATE_FILE).read_text(encoding="utf-8"))
            if state["name"] != self.name:
                raise ValueError(f"it holds {state['name']}")
            self.rounds, self._constant = state["rounds"], state["constant"]
            # Format version 1 has neither key.
            self.parameters, self.seed = state.get("parameters", {}), state.get("seed", 0)
            self._importances = np.array(state["importance"], np.float64)
            if self._constant is None:
                self._load(directory)
        except (OSError, EOFError, ValueError, KeyError, BadZipFile) as error:
            raise RankerMismatchError(
                f"{directory}: the saved {self.name} ranker can't be read ({error}). Run `basketry train` again."
            ) from error

    def _prepare_frame(self, frame: Frame) -> Frame:
        frame = frame.select_ranking_groups(self.seed) if self.has_ranking_objective else frame
        return replace(frame, features=clip_features(frame.features))

    def _prepare_features(self, features: Floats) -> Floats:
        # Kernels read columns without checking bounds.
        if features.ndim != 2 or features.shape[1] != len(self._importances):
            raise RankerMismatchError(
                f"The {self.name} ranker was trained on {len(self._importances)} features, "
                f"and was given {features.shape[-1]}. Run `basketry train` again."
            )
        return clip_features(features)

    @abstractmethod
    def _fit(self, train: Frame, validation: Frame | None) -> NDArray[Any]:
        """Fit on frames that hold both labels, and return each feature's importance."""

    @abstractmethod
    def _score(self, features: Floats) -> NDArray[Any]: ...

    @abstractmethod
    def _compute_contributions(self, features: Floats) -> NDArray[Any]: ...

    @abstractmethod
    def _save(self, directory: Path) -> None: ...

    @abstractmethod
    def _load(self, directory: Path) -> None: ...


def clip_features(features: Floats) -> Floats:
    """Clip to MAX_FEATURE_VALUE, copying only if needed. Division by zero in SQL gives infinities."""
    features = features.astype(np.float32, copy=False)
    maximum, minimum = np.fmax.reduce(features, None, initial=0), np.fmin.reduce(features, None, initial=0)
    if max(maximum, -minimum) > MAX_FEATURE_VALUE:
        return np.clip(features, -MAX_FEATURE_VALUE, MAX_FEATURE_VALUE)
    return features


def _is_constant(column: Floats) -> bool:
    return np.array_equal(column[1:], column[:-1], equal_nan=True)
