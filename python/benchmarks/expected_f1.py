"""Choosing baskets by exact expected F1, against the same algorithm in plain Python and NumPy."""

import os
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from basketry.training.expected_f1 import Doubles, select_baskets
from benchmarks.data_directory import DataDirectory
from benchmarks.harness import measure_part, time_call
from benchmarks.results import Comparison

FULL_ORDERS = 75_000
SAMPLE_ORDERS = 2_000


def run_benchmark(scale: float, data: DataDirectory | None = None) -> list[Comparison]:
    orders = max(int(FULL_ORDERS * scale), 1)
    ours, theirs = measure_part(_time_basketry, orders), measure_part(_time_reference, orders)
    sampled = len(theirs.result)
    if not np.allclose(ours.result[:sampled], theirs.result, rtol=0, atol=1e-9):
        raise RuntimeError("The plain version chooses other baskets.")
    theirs = replace(theirs, seconds=theirs.seconds * orders / sampled)
    note = f"The same baskets. The peer has one thread, and its time is scaled up from {sampled:,} orders"
    work = f"Expected-F1 baskets for {orders:,} orders"
    return [Comparison(work, "Python and NumPy", ours, theirs, note)]


def _time_basketry(orders: int) -> tuple[Doubles, float]:
    probabilities, offsets = _generate_orders(orders)
    baskets, seconds = time_call(
        lambda: select_baskets(probabilities, offsets, thread_count=os.cpu_count() or 1), repeats=3
    )
    return np.column_stack([baskets.size, baskets.with_none, baskets.expected_f1]), seconds


def _time_reference(orders: int) -> tuple[Doubles, float]:
    probabilities, offsets = _generate_orders(orders)
    sample = [probabilities[start:stop] for start, stop in pairwise(offsets[: SAMPLE_ORDERS + 1])]
    return time_call(lambda: np.array([_select_reference_basket(order) for order in sample]), repeats=3)


def _generate_orders(orders: int) -> tuple[Doubles, NDArray[np.int64]]:
    """Like Instacart's users: a skewed 65 or so past products each, of which about a tenth are reordered."""
    rng = np.random.default_rng(0)
    sizes = np.clip(rng.lognormal(3.85, 0.82, orders).astype(np.int64), 1, 726)
    probabilities = 1 / (1 + np.exp(-rng.normal(-2.8, 1.3, sizes.sum())))
    order = np.lexsort((-probabilities, np.repeat(np.arange(orders), sizes)))
    return probabilities[order], np.concatenate([[0], np.cumsum(sizes)])


def _select_reference_basket(probabilities: Doubles) -> tuple[int, bool, float]:
    """The steps of `basketry.training.expected_f1`, with every loop that NumPy can take over given to it."""
    counts = np.ones(1)
    for probability in probabilities:
        counts = np.convolve(counts, [1 - probability, probability])
    max_count = int(np.flatnonzero(counts > 1e-18)[-1])

    likely, unlikely = probabilities[probabilities > 0.5], probabilities[probabilities <= 0.5]
    downward_odds, upward_odds = (1 - likely) / likely, unlikely / (1 - unlikely)
    downward, upward = np.zeros((max_count + 1, len(likely))), np.zeros((max_count + 1, len(unlikely)))
    for step in range(max_count):
        downward[step + 1] = counts[max_count - step] - downward_odds * downward[step]
        upward[step + 1] = upward_odds * (counts[step] - upward[step])
    hits = np.cumsum(np.hstack([downward[:0:-1], upward[1:]]), axis=1)

    sizes = np.arange(1, len(probabilities) + 1)
    labels = sizes + np.arange(1, max_count + 1)[:, None]
    table = np.zeros((len(probabilities) + 1, 2))
    table[1:, 0], table[1:, 1] = 2 * (hits / labels).sum(axis=0), 2 * (hits / (labels + 1)).sum(axis=0)
    table[:, 1] += 2 * counts[0] / np.arange(2, len(probabilities) + 3)
    size, with_none = divmod(int(table.argmax()), 2)
    return size, bool(with_none), float(table.max())
