"""The request's kernels against slow references."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from basketry.serve.arrays import set_read_only
from basketry.serve.kernels import aggregate_ranges, find_keys, select_top_indices

SEEDS = st.integers(0, 2**32 - 1)


def draw_values(random, shape):
    return np.where(random.random(shape) < 0.2, np.nan, random.integers(-3, 4, shape))


@given(SEEDS)
def test_aggregate_ranges_matches_grouping_in_python(seed):
    random = np.random.default_rng(seed)
    keys = set_read_only(random.integers(0, 6, 20, np.int32))
    scores = set_read_only(draw_values(random, (20, 1)).astype(np.float32))
    starts, stops = np.sort(random.integers(0, 21, (2, random.integers(0, 5))), axis=0)
    weights, terms = draw_values(random, (len(starts), 1)), {}
    for index, (start, stop) in enumerate(zip(starts, stops, strict=True)):
        for row in range(start, stop):
            terms.setdefault(keys[row], []).append(weights[index, 0] * scores[row, 0])
    specs = np.array([[aggregate, 0, 0] for aggregate in range(4)])
    actual_keys, actual = aggregate_ranges(starts, stops, keys, scores, weights, specs)
    assert list(actual_keys) == sorted(terms)
    for key, values in zip(actual_keys, actual, strict=True):
        known = [term for term in terms[key] if not np.isnan(term)] or [np.nan]
        np.testing.assert_allclose(values, [np.sum(known), np.mean(known), min(known), max(known)], rtol=1e-6)


@given(st.sets(st.integers(0, 30)), st.lists(st.integers(0, 30)))
def test_find_keys_matches_list_index(keys, lookup):
    ordered = sorted(keys)
    actual = find_keys(set_read_only(np.array(ordered, np.int32)), np.array(lookup, np.int32))
    assert list(actual) == [ordered.index(key) if key in keys else -1 for key in lookup]


@given(SEEDS, st.integers(0, 25))
def test_select_top_indices_matches_stable_sort(seed, count):
    random = np.random.default_rng(seed)
    scores, is_allowed = set_read_only(draw_values(random, (20, 1)).astype(np.float32)), random.random(20) < 0.8
    expected = [row for row in np.argsort(-scores[:, 0], kind="stable") if is_allowed[row]][:count]
    assert list(select_top_indices(scores, 0, is_allowed, count)) == expected
