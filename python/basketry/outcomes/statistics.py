"""Tests and intervals for an experiment that is read every day."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

ALPHA = 0.05
MIN_GROUP_SIZE = 30
# Half of ALPHA is spent on the looks up to this day.
_HALF_SPENT_DAY = 28


@dataclass(frozen=True)
class Effect:
    difference: float
    difference_low: float
    difference_high: float
    variance_reduction: float


def estimate_effect(
    values: NDArray[np.float64], is_control: NDArray[np.bool_], covariates: NDArray[np.float64], day_count: int
) -> Effect:
    """Treated minus control after `day_count` days. `covariates` is [users, n], and the treatment must not affect it.

    Each look sees the same users with longer totals, so the looks are not a martingale. They get shares of ALPHA that
    sum to 1 over all days, which makes the intervals hold together whatever their dependence.
    """
    centred = covariates - covariates.mean(axis=0)
    adjusted = values - centred @ np.linalg.lstsq(centred, values - values.mean())[0]
    difference = float(adjusted[~is_control].mean() - adjusted[is_control].mean())
    variance, unadjusted_variance = (_estimate_variance(array, is_control) for array in (adjusted, values))
    alpha = ALPHA * _HALF_SPENT_DAY / ((day_count + _HALF_SPENT_DAY - 1) * (day_count + _HALF_SPENT_DAY))
    margin = -NormalDist().inv_cdf(alpha / 2) * math.sqrt(variance)
    reduction = 1 - variance / unadjusted_variance if unadjusted_variance else 0.0
    return Effect(difference, difference - margin, difference + margin, reduction)


def _estimate_variance(values: NDArray[np.float64], is_control: NDArray[np.bool_]) -> float:
    """The larger of Welch's and the pooled estimate. A small group that lacks the rare large values understates its
    own variance, and one that has them has more than the pooled variance."""
    groups = values[is_control], values[~is_control]
    welch = sum(group.var(ddof=1) / len(group) for group in groups)
    return float(max(welch, values.var(ddof=1) * sum(1 / len(group) for group in groups)))


def compute_sample_ratio_p_value(control_count: int, treated_count: int, control_share: float) -> float:
    """The inverse of a beta-binomial likelihood ratio with a uniform prior, which is valid at every look."""
    log_mixture = (
        math.lgamma(control_count + 1) + math.lgamma(treated_count + 1) - math.lgamma(control_count + treated_count + 2)
    )
    log_null = control_count * math.log(control_share) + treated_count * math.log1p(-control_share)
    return math.exp(min(log_null - log_mixture, 0))
