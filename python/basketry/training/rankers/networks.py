"""Logistic regression and small neural networks. They share one scaler, stored form and scoring kernel."""

import warnings
from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from basketry.kernels import limit_blas_threads, run_in_parallel
from basketry.training.rankers.base import Ranker
from basketry.training.rankers.frame import Floats, Frame
from basketry.training.rankers.layers import Layers, apply_layers, compute_input_contributions, pad_layers
from basketry.training.rankers.network_training import train_network
from basketry.training.rankers.parameters import Parameter
from basketry.training.rankers.scaling import Scaler

# Larger frames are sampled, which bounds time and memory.
MAX_ROWS = 600_000
_SCALER_ROWS = 50_000
_IMPORTANCE_ROWS = 2_000
_BATCH_ROWS = 960
_WEIGHTS_FILE = "weights.npz"


class _Network(Ranker):
    _scaler: Scaler

    @abstractmethod
    def _fit_layers(self, inputs: Floats, train: Frame) -> Layers: ...

    def _sample_frame(self, train: Frame) -> Frame:
        sample = train.sample_rows(MAX_ROWS, self.seed)
        return sample if sample.has_both_labels() else train

    def _set_layers(self, layers: Layers) -> None:
        self._layers, self._padded_layers = layers, pad_layers(layers)

    def _fit(self, train: Frame, validation: Frame | None) -> NDArray[Any]:
        sample = self._sample_frame(train)
        self._scaler = Scaler.fit(sample.sample_rows(_SCALER_ROWS, self.seed).features)
        inputs = np.empty((len(sample), self._scaler.width), np.float32)
        for rows in _split_range(0, len(sample)):
            inputs[rows] = self._scaler.transform(sample.features[rows])
        with limit_blas_threads():
            self._set_layers(self._fit_layers(inputs, sample))
            contributions = self._compute_contributions(sample.sample_rows(_IMPORTANCE_ROWS, self.seed).features)
        return np.asarray(np.abs(contributions).mean(axis=0))

    def _score(self, features: Floats) -> Floats:
        scores = np.empty(len(features), np.float32)

        def score_range(start: int, stop: int) -> None:
            for rows in _split_range(start, stop):
                scores[rows] = apply_layers(self._padded_layers, self._scaler.transform(features[rows]))[:, 0]

        run_in_parallel(score_range, len(features), 8 * _BATCH_ROWS, self.thread_count)
        return scores

    def _compute_contributions(self, features: Floats) -> Floats:
        return self._scaler.sum_by_feature(compute_input_contributions(self._layers, self._scaler.transform(features)))

    def _save(self, directory: Path) -> None:
        arrays = self._scaler._asdict()
        for index, (weights, biases) in enumerate(self._layers):
            arrays |= {f"weights_{index}": weights, f"biases_{index}": biases}
        np.savez(directory / _WEIGHTS_FILE, **arrays)

    def _load(self, directory: Path) -> None:
        with np.load(directory / _WEIGHTS_FILE) as arrays:
            self._scaler = Scaler(*(arrays[name] for name in Scaler._fields))
            depth = sum(name.startswith("weights_") for name in arrays)
            self._set_layers([(arrays[f"weights_{index}"], arrays[f"biases_{index}"]) for index in range(depth)])


class Logistic(_Network):
    name = "logistic"
    schema: ClassVar = {"alpha": Parameter(10.0, 1e-6), "max_iter": Parameter(100, 1)}

    def _fit_layers(self, inputs: Floats, train: Frame) -> Layers:
        return [fit_logistic(inputs, train.labels, **self.get_parameters())]


class PointwiseNetwork(_Network):
    name = "neural"
    is_cheap_to_fit = True
    schema: ClassVar[dict[str, Parameter]] = {
        "hidden_sizes": Parameter([64, 32], 1, 4096),
        "epochs": Parameter(4, 1, 1000),
        "learning_rate": Parameter(0.004, 1e-6, 1),
        "weight_decay": Parameter(4e-4, 0, 1),
        "batch_size": Parameter(1024, 1),
    }

    def _get_loss_terms(self, train: Frame) -> tuple[Floats, NDArray[np.int64]]:
        """Return the rows' weights, and the sizes of the groups that a batch keeps whole."""
        return np.ones(len(train), np.float32), np.ones(len(train), np.int64)

    def _fit_layers(self, inputs: Floats, train: Frame) -> Layers:
        labels = train.labels.astype(np.float32)
        return train_network(inputs, labels, *self._get_loss_terms(train), self.seed, **self.get_parameters())


class ListwiseNetwork(PointwiseNetwork):
    """Down-weights a query with many positives, since list metrics weight every query equally."""

    name = "neural_ranker"
    has_ranking_objective = True
    schema: ClassVar = PointwiseNetwork.schema | {"listwise_share": Parameter(0.5, 0, 1)}

    def _sample_frame(self, train: Frame) -> Frame:
        if len(train) <= MAX_ROWS:
            return train
        sizes = train.get_group_sizes()
        order = np.random.default_rng(self.seed).permutation(len(sizes))
        is_selected = np.empty(len(sizes), np.bool_)
        is_selected[order] = np.cumsum(sizes[order]) <= MAX_ROWS
        return train.select_rows(is_selected.repeat(sizes))

    def _get_loss_terms(self, train: Frame) -> tuple[Floats, NDArray[np.int64]]:
        weights = ((np.bincount(train.groups, train.labels) + 3) ** -0.7)[train.groups]
        return np.asarray(weights / weights.mean(), np.float32), train.get_group_sizes()


def fit_logistic(inputs: Floats, labels: NDArray[Any], alpha: float, max_iter: int) -> tuple[Floats, Floats]:
    """Return the weights, as one column, and the bias. `alpha` is the strength of the L2 penalty."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    # `max_iter` bounds the time, so reaching it is expected.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(alpha=alpha, max_iter=max_iter, tol=3e-4).fit(inputs, labels)
    return model.coef_.T.astype(np.float32), model.intercept_.astype(np.float32)


def _split_range(start: int, stop: int) -> list[slice]:
    """Batches of rows that fit in the processor's cache."""
    return [slice(first, min(first + _BATCH_ROWS, stop)) for first in range(start, stop, _BATCH_ROWS)]
