"""Choose each query's basket from its products' probabilities.

The measure is F1 with None: an order without any of the products has the one label None, which can be predicted
alone or beside products. With independent products, the best basket is some number of the likeliest ones (Ye,
Chai, Lee and Chieu, ICML 2012), so only those are compared, each with and without None.

For a basket of k labels, when the order holds S products, F1 is 2 * hits / (k + S). A chosen product i is a hit
with probability p_i, and then S is one more than the count of the others. So the products' part of expected F1 is

    2 * sum over s of hits[s] / (k + 1 + s),   where   hits[s] = sum over chosen i of p_i * P(s others are bought).

One more product adds one term to `hits`, in O(n), which makes O(n^2) for all baskets.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basketry.kernels import compile_kernel, run_in_parallel

Doubles = NDArray[np.float64]

# Order sizes that are less likely than this can't change a float64 result.
_MIN_PROBABILITY = 1e-18
_CHUNK_QUERIES = 1024


@dataclass(frozen=True)
class Baskets:
    """For each query: how many of its likeliest products to choose, whether to add None, and the F1 to expect."""

    size: NDArray[np.int64]
    with_none: NDArray[np.bool_]
    expected_f1: Doubles


def select_baskets(
    probabilities: ArrayLike, offsets: ArrayLike, none_probability: ArrayLike | None = None, thread_count: int = 1
) -> Baskets:
    """The basket with the highest expected F1 for each query, the smallest where several tie.

    Query q has the rows from `offsets[q]` up to `offsets[q + 1]`, likeliest first. `none_probability`, from a model
    of its own, replaces the product of (1 - p) as the probability of None. The products' part is unchanged.
    """
    probability_array = _validate_probabilities(probabilities)
    bounds = _validate_offsets(offsets, len(probability_array))
    if not np.isin(np.flatnonzero(probability_array[1:] > probability_array[:-1]) + 1, bounds).all():
        raise ValueError("Probabilities must descend within each query.")
    query_count = len(bounds) - 1
    none_probabilities = (
        np.full(query_count, np.nan) if none_probability is None else _validate_probabilities(none_probability)
    )
    if len(none_probabilities) != query_count:
        raise ValueError(f"There are {query_count} queries, but {len(none_probabilities)} probabilities of None.")
    sizes, with_none, values = np.empty(query_count, np.int64), np.empty(query_count, np.bool_), np.empty(query_count)

    def select_range(start: int, stop: int) -> None:
        part = slice(start, stop)
        _select_prefixes(
            probability_array,
            bounds[start : stop + 1],
            none_probabilities[part],
            sizes[part],
            with_none[part],
            values[part],
        )

    run_in_parallel(select_range, query_count, _CHUNK_QUERIES, thread_count)
    return Baskets(sizes, with_none, values)


def compute_expected_f1(probabilities: ArrayLike, selected: ArrayLike, with_none: bool = False) -> float:
    """The expected F1 of any basket, given as positions or as a boolean mask. An empty basket means None."""
    probability_array = _validate_probabilities(probabilities)
    selection = np.asarray(selected)
    is_selected = np.zeros(len(probability_array), np.bool_)
    is_selected[selection if selection.size else []] = True
    size = int(is_selected.sum())
    table = _compute_prefix_f1(
        np.concatenate([probability_array[is_selected], probability_array[~is_selected]]), np.nan
    )
    return float(table[size, int(with_none or size == 0)])


def tune_threshold(probabilities: ArrayLike, labels: ArrayLike, offsets: ArrayLike, label_counts: ArrayLike) -> float:
    """The threshold with the highest mean F1, when every product above it is chosen and no product means None.

    `label_counts` counts each query's true products, whether or not they are among its rows, and is 0 for None.
    """
    probability_array = _validate_probabilities(probabilities)
    bounds = _validate_offsets(offsets, len(probability_array))
    queries = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    order = np.lexsort((-probability_array, queries))
    probability_array, is_hit = probability_array[order], np.asarray(labels, np.int64)[order]

    # How much each row adds to its query's F1 as the threshold falls past it.
    starts, row_label_counts = bounds[queries], np.asarray(label_counts)[queries]
    sizes = np.arange(len(probability_array)) - starts + 1
    hits = np.cumsum(is_hit)
    f1 = 2 * (hits - (hits - is_hit)[starts]) / (sizes + row_label_counts)
    gains = f1 - np.where(sizes == 1, row_label_counts == 0, np.roll(f1, 1))

    levels, level_of_row = np.unique(-probability_array, return_inverse=True)
    totals = np.concatenate([[0.0], np.cumsum(np.bincount(level_of_row, weights=gains))])
    edges = np.concatenate([[1.0], -levels, [0.0]])
    if len(levels) and levels[-1] == 0:  # Nothing at zero is above a threshold.
        totals = totals[:-1]
    best = int(np.argmax(totals))
    midpoint = (edges[best] + edges[best + 1]) / 2
    # Between neighbouring floats, the middle can round up to the one that must be chosen.
    return float(midpoint if midpoint < edges[best] else edges[best + 1])


def _validate_probabilities(probabilities: ArrayLike) -> Doubles:
    probability_array = np.ascontiguousarray(probabilities, np.float64)
    if probability_array.ndim != 1 or not (
        probability_array.min(initial=0) >= 0 and probability_array.max(initial=1) <= 1
    ):
        raise ValueError("Probabilities must be a list of numbers from 0 to 1.")
    return probability_array


def _validate_offsets(offsets: ArrayLike, row_count: int) -> NDArray[np.int64]:
    bounds = np.ascontiguousarray(offsets, np.int64)
    if not len(bounds) or bounds[0] != 0 or bounds[-1] != row_count or (np.diff(bounds) < 0).any():
        raise ValueError(f"Offsets must rise from 0 to the number of rows, {row_count}.")
    return bounds


@compile_kernel
def _select_prefixes(
    probability_array: Doubles,
    bounds: NDArray[np.int64],
    none_probabilities: Doubles,
    sizes: NDArray[Any],
    with_none: NDArray[Any],
    values: Doubles,
) -> None:
    for query in range(len(sizes)):
        table = _compute_prefix_f1(probability_array[bounds[query] : bounds[query + 1]], none_probabilities[query])
        best_size, best_none = 0, 1
        for size in range(1, len(table)):
            for none in range(2):
                if table[size, none] > table[best_size, best_none]:
                    best_size, best_none = size, none
        # An inconsistent `none_probability` can give a value above 1.
        sizes[query], with_none[query], values[query] = best_size, best_none, min(table[best_size, best_none], 1.0)


@compile_kernel
def _compute_prefix_f1(probability_array: Doubles, none: float) -> Doubles:
    """Expected F1 of the first k products, without and with None, for every k. A `none` of NaN is derived."""
    counts = _compute_count_distribution(probability_array)
    if np.isnan(none):
        none = counts[0]
    max_count = len(counts) - 1
    hits = np.zeros(max_count + 1)
    reciprocals = np.empty(len(probability_array) + max_count + 3)
    for labels in range(1, len(reciprocals)):
        reciprocals[labels] = 2.0 / labels
    table = np.empty((len(probability_array) + 1, 2))
    table[0, 0], table[0, 1] = 0.0, none
    for size in range(1, len(probability_array) + 1):
        # Deconvolve this product from `counts`, in the numerically stable direction.
        probability, leave_one_out = probability_array[size - 1], 0.0
        if probability <= 0.5:
            odds = probability / (1 - probability)
            for count in range(max_count):
                leave_one_out = odds * counts[count] - odds * leave_one_out
                hits[count] += leave_one_out
        else:
            odds = (1 - probability) / probability
            for step in range(max_count):
                leave_one_out = counts[max_count - step] - odds * leave_one_out
                hits[max_count - step - 1] += leave_one_out
        f1_without_none = f1_with_none = 0.0
        for count in range(max_count):
            f1_without_none += hits[count] * reciprocals[np.uint64(size + count + 1)]
            f1_with_none += hits[count] * reciprocals[np.uint64(size + count + 2)]
        table[size, 0], table[size, 1] = f1_without_none, f1_with_none + none * reciprocals[size + 2]
    return table


@compile_kernel
def _compute_count_distribution(probability_array: Doubles) -> Doubles:
    """The probability that exactly 0, 1, 2... of the products are bought, without its negligible tail."""
    counts = np.zeros(len(probability_array) + 1)
    counts[0] = 1.0
    max_count = 0
    for probability in probability_array:
        previous = 0.0
        for count in range(max_count + 2):
            current = counts[count]
            counts[count] = current * (1 - probability) + previous * probability
            previous = current
        if counts[max_count + 1] > _MIN_PROBABILITY:
            max_count += 1
    return counts[: max_count + 1]
