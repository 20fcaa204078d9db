"""The network's kernel against plain matrix products."""

from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from basketry.training.rankers.layers import apply_layers, pad_layers


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(1, 13), min_size=2, max_size=4), st.sampled_from([0, 1, 159, 160, 600]))
def test_apply_layers_matches_matrix_products(widths, rows):
    generator = np.random.default_rng(0)
    layers = [
        (generator.standard_normal(shape, np.float32), generator.standard_normal(shape[1], np.float32))
        for shape in pairwise(widths)
    ]
    inputs = generator.standard_normal((rows, widths[0]), np.float32)
    expected = inputs.astype(np.float64)
    for depth, (weights, biases) in enumerate(layers):
        expected = (np.maximum(expected, 0) if depth else expected) @ weights + biases
    np.testing.assert_allclose(apply_layers(pad_layers(layers), inputs), expected, rtol=1e-5, atol=1e-4)
