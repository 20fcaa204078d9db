"""Turn any ranker's scores into probabilities, without changing their order."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basketry.kernels import compile_kernel

Doubles = NDArray[np.float64]

_MAX_SEGMENTS = 8
_LABELS_PER_SEGMENT = 250
# In log-odds per standard deviation of the scores. Above zero, so that two scores never become a tie.
_MIN_SLOPE = 1e-3
# Weak priors, which matter only with few labels: slopes are small, and neighbouring slopes are alike.
_SLOPE_PENALTY = 0.01
_CURVATURE_PENALTY = 1.0


@dataclass(frozen=True)
class Calibrator:
    """Log-odds that rise linearly from one knot to the next, and are extrapolated beyond the outer ones.

    With few labels there are two knots, which is Platt scaling.
    """

    knots: list[float]
    log_odds: list[float]

    @classmethod
    def fit(cls, scores: ArrayLike, labels: ArrayLike, weights: ArrayLike | None = None) -> Calibrator:
        """Maximise the likelihood of `labels`, from 0 to 1. Negatives sampled one in ten have `weights` of 10."""
        values, targets = np.asarray(scores, np.float64), np.asarray(labels, np.float64)
        row_weights = np.ones(len(values)) if weights is None else np.asarray(weights, np.float64)
        if not values.shape == targets.shape == row_weights.shape:
            raise ValueError("scores, labels and weights must have the same length.")
        if not (np.isfinite(values).all() and np.isfinite(row_weights).all() and (row_weights > 0).all()):
            raise ValueError("scores must be finite, and weights finite and positive.")
        if not (targets.min(initial=0) >= 0 and targets.max(initial=1) <= 1):
            raise ValueError("labels must be from 0 to 1.")
        if not len(values):
            return cls([0.0, 1.0], [0.0, 1.0])

        mean, deviation = float(values.mean()), float(values.std())
        if deviation <= 1e-9 * max(1.0, abs(mean)):
            deviation = 1.0
        histogram = _build_histogram(values, targets, row_weights, mean, deviation)
        score_sums, totals, positives, label_sums = histogram[histogram[:, 1] > 0].T
        bin_scores = score_sums / totals
        knots = _select_knots(bin_scores, label_sums, len(values))
        # Half a row of each label, spread over all rows, keeps the log-odds finite when one label is absent.
        prior = 0.5 / totals.sum()
        log_odds = _fit_log_odds(knots, bin_scores, totals, (positives + prior * totals) / (1 + 2 * prior))
        return cls((mean + deviation * knots).tolist(), log_odds.tolist())

    def with_floor(self, probability: float) -> Calibrator:
        """The same mapping, but flat where it would fall below `probability`, if that is below its last knot."""
        floor = float(np.log(probability / (1 - probability)))
        above = [index for index, value in enumerate(self.log_odds) if value > floor]
        if not above:
            return self
        start = max(above[0] - 1, 0)
        slope = np.diff(self.log_odds)[start] / np.diff(self.knots)[start]
        knot = float(self.knots[start] + (floor - self.log_odds[start]) / slope)
        return Calibrator([knot - 1, knot, *self.knots[above[0] :]], [floor, floor, *self.log_odds[above[0] :]])

    def to_probabilities(self, scores: ArrayLike) -> Doubles:
        return sigmoid(self.to_log_odds(scores))

    def to_log_odds(self, scores: ArrayLike) -> Doubles:
        values = np.asarray(scores, np.float64)
        return _interpolate(values.ravel(), *self._segments, self.log_odds[0]).reshape(values.shape)

    @cached_property
    def _segments(self) -> tuple[Doubles, Doubles]:
        """The knots, and the slope after each."""
        return np.array(self.knots), np.diff(self.log_odds) / np.diff(self.knots)


@compile_kernel
def _interpolate(scores: Doubles, knots: Doubles, slopes: Doubles, intercept: float) -> Doubles:
    log_odds = np.empty(len(scores))
    for row, score in enumerate(scores):
        total = intercept + slopes[0] * (score - knots[0])
        for segment in range(1, len(slopes)):
            total += (slopes[segment] - slopes[segment - 1]) * max(score - knots[segment], 0.0)
        log_odds[row] = total
    return log_odds


@compile_kernel
def _build_histogram(scores: Doubles, labels: Doubles, weights: Doubles, mean: float, deviation: float) -> Doubles:
    """By bin: the weighted sums of standardised scores, rows and labels, and the unweighted sum of labels.

    A bin is the top 16 bits of the standardised score as a float32, which needs no sort and is 1% wide at any scale.
    """
    histogram = np.zeros((1 << 16, 4))
    for row in range(len(scores)):
        score = (scores[row] - mean) / deviation
        index = np.float32(score).view(np.uint32) >> 16
        histogram[index, 0] += weights[row] * score
        histogram[index, 1] += weights[row]
        histogram[index, 2] += weights[row] * labels[row]
        histogram[index, 3] += labels[row]
    return histogram


def _select_knots(scores: Doubles, label_sums: Doubles, row_count: int) -> Doubles:
    """Quantiles of the positives' scores, since the number of positives limits the fit."""
    positive_count = label_sums.sum()
    segment_count = min(_MAX_SEGMENTS, int(min(positive_count, row_count - positive_count)) // _LABELS_PER_SEGMENT)
    if segment_count > 1:
        levels = np.linspace(0.001, 0.999, segment_count + 1)
        knots = np.unique(np.quantile(scores, levels, weights=label_sums, method="inverted_cdf").round(3))
        if len(knots) > 2:
            return knots
    return np.array([0.0, 1.0])


def _fit_log_odds(knots: Doubles, scores: Doubles, totals: Doubles, positives: Doubles) -> Doubles:
    from scipy.optimize import minimize

    # How far each score lies along each segment. The outer segments are unbounded.
    widths = np.diff(knots)
    lower, upper = np.zeros(len(widths)), widths.copy()
    lower[0], upper[-1] = -np.inf, np.inf
    basis = np.clip(scores[:, None] - knots[:-1], lower, upper)
    differences = np.diff(np.eye(len(widths)), axis=0)
    penalty = _SLOPE_PENALTY * np.eye(len(widths)) + _CURVATURE_PENALTY * differences.T @ differences

    def compute_loss(parameters: Doubles) -> tuple[float, Doubles]:
        slopes = parameters[1:]
        log_odds = parameters[0] + basis @ slopes
        errors = totals * sigmoid(log_odds) - positives
        value = totals @ np.logaddexp(0, log_odds) - positives @ log_odds + slopes @ penalty @ slopes / 2
        return float(value), np.concatenate([[errors.sum()], errors @ basis + penalty @ slopes])

    start = [np.log(positives.sum() / (totals - positives).sum()), *[_MIN_SLOPE] * len(widths)]
    bounds: list[Any] = [(None, None), *[(_MIN_SLOPE, None)] * len(widths)]
    best = minimize(compute_loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-12}).x
    return np.cumsum(np.concatenate([best[:1], best[1:] * widths]))


def sigmoid(log_odds: Doubles) -> Doubles:
    return np.asarray(1 / (1 + np.exp(np.minimum(-log_odds, 700))))
