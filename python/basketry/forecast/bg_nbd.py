"""The baseline: BG/NBD for the number of orders (Fader, Hardie and Lee, 2005) and Gamma-Gamma for their value."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import betaincinv, betaln, expit, gammaln

type Array = NDArray[np.float64]

_MAX_FITTED_USERS = 20_000
_QUADRATURE_NODES = 64
# The bounds of each parameter's logarithm. A shop without dropout, or with equal orders, has its optimum at infinity.
_LOG_BOUNDS = (-7, 9)


def fit_orders(repeat_count: Array, last_day: Array, age_days: Array) -> Array:
    """The parameters r, alpha, a and b. `last_day` and `age_days` count from each user's first order."""
    count, last, age = (values[:_MAX_FITTED_USERS] for values in (repeat_count, last_day, age_days))

    def compute_log_likelihoods(parameters: Array) -> Array:
        r, alpha, a, b = parameters
        purchases = gammaln(r + count) - gammaln(r) + r * np.log(alpha) - (r + count) * np.log(alpha + age)
        dropout = np.logaddexp(0, _compute_dropout_log_odds(parameters, count, last, age))
        return np.asarray(purchases + betaln(a, b + count) - betaln(a, b) + dropout)

    return _maximize_likelihood(compute_log_likelihoods, [1, 20, 1, 3])


def predict_orders(
    parameters: Array, repeat_count: Array, last_day: Array, age_days: Array, window_days: int
) -> tuple[Array, Array]:
    """The probability of any order in the window, and the expected number of orders."""
    r, alpha, a, b = parameters
    alive_probability = expit(-_compute_dropout_log_odds(parameters, repeat_count, last_day, age_days))
    shape, exposure = r + repeat_count, window_days / (alpha + age_days)
    # The closed form's hypergeometric function overflows for frequent buyers, so integrate over dropout quantiles.
    counts, indices = np.unique(repeat_count, return_inverse=True)
    expected_count = np.zeros(len(repeat_count))
    for quantile in (np.arange(_QUADRATURE_NODES) + 0.5) / _QUADRATURE_NODES:
        dropout = np.maximum(betaincinv(a, b + counts, quantile), 1e-9)[indices]
        expected_count -= np.expm1(-shape * np.log1p(dropout * exposure)) / dropout / _QUADRATURE_NODES
    return alive_probability * -np.expm1(-shape * np.log1p(exposure)), alive_probability * expected_count


def predict_order_values(order_count: Array, total_spend: Array) -> Array:
    """Each user's mean order value, shrunk towards the shop's."""
    scale = total_spend.sum() / order_count.sum()
    if not scale > 0:
        return np.zeros(len(order_count))
    totals = np.maximum(total_spend / scale, 1e-3)
    count, total = order_count[:_MAX_FITTED_USERS], totals[:_MAX_FITTED_USERS]

    # The paper's q is 1 + q_excess, so that the mean exists.
    def compute_log_likelihoods(parameters: Array) -> Array:
        p, q_excess, gamma = parameters
        shape, q = p * count, 1 + q_excess
        return np.asarray(
            q * np.log(gamma) + shape * np.log(total) - (shape + q) * np.log(total + gamma) - betaln(shape, q)
        )

    p, q_excess, gamma = _maximize_likelihood(compute_log_likelihoods, [1, 1, 1])
    return np.asarray(scale * p * (gamma + totals) / (p * order_count + q_excess))


def _compute_dropout_log_odds(parameters: Array, repeat_count: Array, last_day: Array, age_days: Array) -> Array:
    """The log-odds that a user dropped out after their last order. In this model a first order is never the last."""
    r, alpha, a, b = parameters
    silence = (r + repeat_count) * np.log((alpha + age_days) / (alpha + last_day))
    return np.where(repeat_count > 0, np.log(a / (b + np.maximum(repeat_count - 1, 0))) + silence, -np.inf)


def _maximize_likelihood(compute_log_likelihoods: Callable[[Array], Array], initial: Sequence[float]) -> Array:
    result = minimize(
        lambda logarithms: -compute_log_likelihoods(np.exp(logarithms)).mean(),
        np.log(initial),
        bounds=[_LOG_BOUNDS] * len(initial),
    )
    return np.asarray(np.exp(result.x))
