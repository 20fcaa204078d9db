"""Paired bootstrap intervals for metrics that are a ratio of sums, resampling users."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Doubles = NDArray[np.float64]
# More users than this are resampled in that many random buckets, which gives the same variance at a fixed cost.
_MAX_BUCKETS = 4000


@dataclass(frozen=True)
class Interval:
    value: Doubles
    low: Doubles
    high: Doubles


@dataclass(frozen=True)
class PairedIntervals:
    """`metric` is by strategy. In `difference` and `lift`, entry [a, b] compares strategy a with b."""

    metric: Interval
    difference: Interval
    lift: Interval


def compute_paired_intervals(
    numerators: ArrayLike,
    denominators: ArrayLike,
    weights: ArrayLike | None = None,
    resample_count: int = 1000,
    level: float = 0.95,
    seed: int = 0,
) -> PairedIntervals:
    """Both arrays are [users, strategies], or [users, strategies, parts] for a weighted mean of several ratios.

    Every strategy sees the same resampled users, so what users have in common cancels out of the differences.
    """
    numerator_array, denominator_array = np.broadcast_arrays(
        *(np.atleast_3d(np.asarray(x, np.float64)) for x in (numerators, denominators))
    )
    bucket_count = max(1, min(len(numerator_array), _MAX_BUCKETS))
    bucket_sums = np.zeros((bucket_count, 2, *numerator_array.shape[1:]))
    generator = np.random.default_rng(seed)
    # Without the permutation, sorted users would make the buckets alike, and the intervals too narrow.
    np.add.at(
        bucket_sums,
        generator.permutation(len(numerator_array)) % bucket_count,
        np.stack([numerator_array, denominator_array], axis=1),
    )
    draws = generator.multinomial(bucket_count, np.full(bucket_count, 1 / bucket_count), resample_count)
    # The first draw is the sample itself.
    sums = np.tensordot(np.vstack([np.ones(bucket_count), draws]), bucket_sums, 1)
    part_weights = (sums[:, 1] > 0) * np.asarray(1 if weights is None else weights)

    def compute_interval(values: Doubles) -> Interval:
        finite = np.where(np.isfinite(values), values, np.nan)
        low, high = np.nanquantile(finite[1:], [(1 - level) / 2, (1 + level) / 2], axis=0)
        return Interval(finite[0], low, high)

    # A zero denominator gives NaN, as does the interval of a single user.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        metric = np.nansum(part_weights * sums[:, 0] / sums[:, 1], axis=2) / part_weights.sum(axis=2)
        if bucket_count < 2:
            metric[1:] = np.nan
        first, second = metric[:, :, None], metric[:, None, :]
        return PairedIntervals(
            compute_interval(metric), compute_interval(first - second), compute_interval(first / second - 1)
        )
