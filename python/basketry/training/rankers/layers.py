"""Apply a network's layers.

A BLAS matrix product rounds a row differently by its index in the batch. This kernel adds each row's terms in a fixed
order, so that a row gets the same float32 score in any batch.
"""

from typing import Any

import numpy as np

from basketry.kernels import compile_kernel
from basketry.training.rankers.frame import Floats

# Each layer's weights and biases, with a ReLU between layers.
Layers = list[tuple[Floats, Floats]]

_BLOCK_ROWS = 160
# The kernel processes inputs and outputs four at a time.
_UNROLL = 4


def pad_layers(layers: Layers) -> Layers:
    """Transpose the weights and pad them to the kernel's layout."""
    return [
        (np.ascontiguousarray(np.pad(weights.T, [(0, -size % _UNROLL) for size in weights.T.shape])), biases)
        for weights, biases in layers
    ]


def apply_layers(padded_layers: Layers, inputs: Floats) -> Floats:
    """The last layer's output. Column-major inputs need no copy."""
    columns = np.ascontiguousarray(inputs.T)
    for depth, (weights, biases) in enumerate(padded_layers, 1):
        columns = _apply_layer(columns, weights, biases, np.float32(0 if depth < len(padded_layers) else -np.inf))
    return columns.T


def compute_input_contributions(layers: Layers, inputs: Floats) -> Floats:
    """DeepLIFT's rescale rule (Shrikumar et al., ICML 2017). A row sums to its output minus the output for zeros."""
    activations = np.vstack([np.zeros(inputs.shape[1]), inputs])
    slopes = []
    for weights, biases in layers[:-1]:
        sums = activations @ weights + biases
        activations = np.maximum(sums, 0)
        differences = sums[1:] - sums[0]
        slopes.append((activations[1:] - activations[0]) / np.where(differences == 0, 1, differences))
    multipliers = layers[-1][0].T
    for (weights, _), slope in zip(reversed(layers[:-1]), reversed(slopes), strict=True):
        multipliers = (multipliers * slope) @ weights.T
    return (inputs * multipliers).astype(np.float32)


@compile_kernel
def _apply_layer(columns: Floats, weights: Floats, biases: Floats, minimum: np.float32) -> Floats:
    (input_count, total_rows), output_count = columns.shape, len(biases)
    block = np.zeros((weights.shape[1], _BLOCK_ROWS), np.float32)
    sums = np.empty((_UNROLL, _BLOCK_ROWS), np.float32)
    results = np.empty((output_count, total_rows), np.float32)
    for first in range(0, total_rows, _BLOCK_ROWS):
        row_count = min(_BLOCK_ROWS, total_rows - first)
        for index in range(input_count):
            for row in range(row_count):
                # An unsigned index avoids the check for a negative one, which would prevent vectorisation.
                block[index, row] = columns[index, np.uint64(first + row)]
        for output in range(0, output_count, _UNROLL):
            sums[:] = 0
            for index in range(0, input_count, _UNROLL):
                a, b = _read_weights(weights, output, index), _read_weights(weights, output + 1, index)
                c, d = _read_weights(weights, output + 2, index), _read_weights(weights, output + 3, index)
                for row in range(_BLOCK_ROWS):
                    values = block[index, row], block[index + 1, row], block[index + 2, row], block[index + 3, row]
                    sums[0, row] += _compute_dot(a, values)
                    sums[1, row] += _compute_dot(b, values)
                    sums[2, row] += _compute_dot(c, values)
                    sums[3, row] += _compute_dot(d, values)
            for lane in range(min(_UNROLL, output_count - output)):
                bias = biases[output + lane]
                for row in range(row_count):
                    results[output + lane, np.uint64(first + row)] = max(sums[lane, row] + bias, minimum)
    return results


@compile_kernel
def _read_weights(weights: Floats, output: int, index: int) -> tuple[Any, ...]:
    return weights[output, index], weights[output, index + 1], weights[output, index + 2], weights[output, index + 3]


@compile_kernel
def _compute_dot(a: tuple[Any, ...], b: tuple[Any, ...]) -> Any:
    return (a[0] * b[0] + a[1] * b[1]) + (a[2] * b[2] + a[3] * b[3])
