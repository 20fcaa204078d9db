from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from basketry.training.expected_f1 import compute_expected_f1, select_baskets, tune_threshold

seeded = settings(derandomize=True, deadline=None)
PROBABILITIES = st.floats(0, 1) | st.sampled_from([0.0, 0.5, 1.0])


def compute_f1(predicted, label_set):
    predicted, label_set = predicted or {None}, label_set or {None}
    return 2 * len(predicted & label_set) / (len(predicted) + len(label_set))


def enumerate_expected_f1(probabilities):
    """Every basket's expected F1, summed over every order that could be placed."""
    orders = {
        frozenset(np.flatnonzero(bought).tolist()): np.where(bought, probabilities, 1 - np.array(probabilities)).prod()
        for bought in product([False, True], repeat=len(probabilities))
    }
    baskets = [order | extra for order in orders for extra in (set(), {None})]
    return {
        basket: sum(probability * compute_f1(basket, order) for order, probability in orders.items())
        for basket in baskets
    }


def test_expected_f1_matches_worked_example():
    assert [compute_expected_f1([0.9, 0.3], selected) for selected in ([0], [1], [0, 1])] == pytest.approx(
        [0.81, 0.21, 0.71]
    )
    assert compute_expected_f1([0.9, 0.3], [True, False]) == pytest.approx(0.81)


@seeded
@given(st.lists(PROBABILITIES, max_size=5))
def test_expected_f1_matches_enumeration(probabilities):
    for basket, value in enumerate_expected_f1(probabilities).items():
        assert compute_expected_f1(probabilities, sorted(basket - {None}), None in basket) == pytest.approx(
            value, abs=1e-12
        )


@seeded
@given(st.lists(st.lists(PROBABILITIES, max_size=6), max_size=3))
def test_select_baskets_is_optimal(queries):
    queries = [sorted(query, reverse=True) for query in queries]
    baskets = select_baskets([p for query in queries for p in query], np.cumsum([0, *map(len, queries)]))
    for query, size, with_none, value in zip(
        queries, baskets.size, baskets.with_none, baskets.expected_f1, strict=True
    ):
        values = enumerate_expected_f1(query)
        selected = frozenset([*range(size), *[None] * int(with_none)])
        assert selected
        assert value == pytest.approx(max(values.values()), abs=1e-12)
        assert value == pytest.approx(values[selected], abs=1e-12)


def test_select_baskets_gives_none_for_empty_query():
    baskets = select_baskets([0.9], [0, 0, 1])
    assert (baskets.size.tolist(), baskets.with_none.tolist()) == ([0, 1], [True, False])
    assert baskets.expected_f1 == pytest.approx([1, 0.9])


def test_select_baskets_uses_none_probability():
    baskets = select_baskets([0.45, 0.4] * 3, [0, 2, 4, 6], none_probability=[0.01, 0.4, 0.99])
    assert (baskets.size.tolist(), baskets.with_none.tolist()) == ([2, 2, 0], [False, True, True])
    derived = select_baskets([0.45, 0.4], [0, 2], none_probability=[0.55 * 0.6])
    assert derived.expected_f1 == pytest.approx(select_baskets([0.45, 0.4], [0, 2]).expected_f1)


@pytest.mark.parametrize("probability", [0.001, 0.3, 0.5, 0.51, 0.99])
def test_expected_f1_is_precise_for_5000_products(probability):
    bought = np.arange(5001)
    baskets = select_baskets(np.full(5000, probability), [0, 5000])
    expected = binom.pmf(bought, 5000, probability) @ (2 * bought / (5000 + bought))
    assert compute_expected_f1(np.full(5000, probability), np.arange(5000)) == pytest.approx(expected, abs=1e-10)
    assert expected - 1e-10 <= baskets.expected_f1[0] <= 1


def test_select_baskets_is_independent_of_thread_count():
    probabilities = -np.sort(-(np.random.default_rng(0).random((5000, 8)) ** 3)).ravel()
    serial, parallel = (
        select_baskets(probabilities, np.arange(5001) * 8, thread_count=thread_count) for thread_count in (1, 3)
    )
    np.testing.assert_equal(vars(serial), vars(parallel))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0.1, 0.9], [0, 2]), "descend"),
        (([1.5], [0, 1]), "from 0 to 1"),
        (([np.nan], [0, 1]), "from 0 to 1"),
        (([0.5], [0, 2]), "Offsets"),
        (([0.5], [0, 1], [0.1, 0.2]), "probabilities of None"),
    ],
)
def test_select_baskets_rejects_invalid_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        select_baskets(*arguments)


@seeded
@given(
    st.lists(st.tuples(st.lists(st.tuples(PROBABILITIES, st.booleans()), max_size=5), st.integers(0, 2)), max_size=5)
)
def test_tune_threshold_is_optimal(queries):
    probabilities = [probability for rows, _ in queries for probability, _ in rows]
    labels = [label for rows, _ in queries for _, label in rows]
    offsets = np.cumsum([0, *(len(rows) for rows, _ in queries)])
    spans = [range(start, stop) for start, stop in pairwise(offsets)]
    # Negative numbers stand for true products that were not among the candidates.
    label_sets = [
        {row for row in span if labels[row]} | set(range(-missed, 0))
        for span, (_, missed) in zip(spans, queries, strict=True)
    ]

    def compute_total_f1(threshold):
        return sum(
            map(
                compute_f1,
                ({row for row in span if probabilities[row] > threshold} for span in spans),
                label_sets,
                strict=False,
            )
        )

    tuned = tune_threshold(probabilities, labels, offsets, [len(label_set) for label_set in label_sets])
    assert 0 <= tuned <= 1
    assert compute_total_f1(tuned) == pytest.approx(max(map(compute_total_f1, [0, 1, *probabilities])))
