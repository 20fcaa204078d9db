"""Train a multilayer perceptron with Adam, on a mix of softmax and logistic losses."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketry.training.rankers.frame import Floats
from basketry.training.rankers.layers import Layers

Integers = NDArray[np.int64]

# A small frame is repeated up to this many batches an epoch, so that training converges.
_MIN_EPOCH_BATCHES = 24
_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8
# Weight decay takes unused weights to subnormal floats, on which arithmetic is many times slower.
_MIN_MAGNITUDE = 1e-12


def train_network(
    inputs: Floats,
    labels: Floats,
    row_weights: Floats,
    group_sizes: Integers,
    seed: int,
    *,
    hidden_sizes: list[int],
    epochs: int,
    learning_rate: float,
    weight_decay: float,
    batch_size: int,
    listwise_share: float = 0.0,
) -> Layers:
    """Return the mean weights over the second half of training (Izmailov et al., UAI 2018).

    Averaging removes the noise of the last batches, and the need to stop early. A batch holds whole groups.
    """
    generator = np.random.default_rng(seed)
    shapes = list(pairwise([inputs.shape[1], *hidden_sizes, 1]))
    size = sum((input_count + 1) * output_count for input_count, output_count in shapes)
    values, gradient, first_moment, second_moment, average, decay = np.zeros((6, size), np.float32)
    layers, layer_gradients = _view_layers(values, shapes), _view_layers(gradient, shapes)
    for (weights, _), (weight_decays, _) in zip(layers, _view_layers(decay, shapes), strict=True):
        weights[:] = generator.uniform(-1, 1, weights.shape) * np.sqrt(6 / sum(weights.shape))
        weight_decays[:] = weight_decay
    layers[-1][1][:] = np.log((labels.sum() + 0.5) / (len(labels) - labels.sum() + 0.5))

    batch_size = min(batch_size, len(inputs))
    averaged_count = 0
    batches = _generate_batches(group_sizes, batch_size, epochs, generator)
    for step, (progress, rows, sizes) in enumerate(batches, 1):
        activations = [inputs.take(rows, axis=0)]
        for depth, (weights, biases) in enumerate(layers, 1):
            sums = activations[-1] @ weights
            sums += biases
            activations.append(np.maximum(sums, 0, out=sums) if depth < len(layers) else sums)
        errors = compute_loss_gradient(activations.pop()[:, 0], labels[rows], sizes, listwise_share)
        errors = (errors * row_weights[rows] / batch_size)[:, None]
        for depth in reversed(range(len(layers))):
            np.matmul(activations[depth].T, errors, out=layer_gradients[depth][0])
            np.matmul(np.ones(len(rows), np.float32), errors, out=layer_gradients[depth][1])
            if depth:
                errors = np.dot(errors, layers[depth][0].T)
                errors *= activations[depth] > 0

        gradient += decay * values
        first_moment += (1 - _BETA_1) * (gradient - first_moment)
        second_moment += (1 - _BETA_2) * (gradient * gradient - second_moment)
        step_size = learning_rate * (1 - _BETA_2**step) ** 0.5 / (1 - _BETA_1**step)
        values -= step_size * first_moment / (np.sqrt(second_moment) + _EPSILON)
        for array in (values, first_moment):
            array *= np.abs(array) > _MIN_MAGNITUDE
        if progress > 0.5:
            averaged_count += 1
            average += (values - average) / averaged_count
    average *= np.abs(average) > _MIN_MAGNITUDE
    return _view_layers(average, shapes)


def compute_loss_gradient(scores: Floats, labels: Floats, group_sizes: Integers, listwise_share: float) -> NDArray[Any]:
    """By score, of the logistic loss mixed with the softmax cross-entropy summed over each group's positives."""
    predictions = 0.5 + 0.5 * np.tanh(scores / 2)
    if listwise_share:
        starts = np.cumsum(group_sizes) - group_sizes
        exponentials = np.exp(np.maximum(scores - np.maximum.reduceat(scores, starts).repeat(group_sizes), -30))
        scales = np.add.reduceat(labels, starts) / np.add.reduceat(exponentials, starts)
        predictions += listwise_share * (exponentials * scales.repeat(group_sizes) - predictions)
    return predictions - labels


def _generate_batches(
    group_sizes: Integers, batch_size: int, epochs: int, generator: np.random.Generator
) -> Iterator[tuple[float, Integers, Integers]]:
    """Yield the completed share of training, and a batch's row indices and group sizes."""
    group_starts = np.cumsum(group_sizes) - group_sizes
    pass_count = max(epochs, epochs * _MIN_EPOCH_BATCHES * batch_size // int(group_sizes.sum()))
    for pass_index in range(pass_count):
        order = generator.permutation(len(group_sizes))
        sizes = group_sizes[order]
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        rows = np.arange(offsets[-1]) + np.repeat(group_starts[order] - offsets[:-1], sizes)
        bounds = np.unique(np.searchsorted(offsets, np.linspace(0, len(rows), len(rows) // batch_size + 1)))
        for start, stop in pairwise(bounds):
            yield (pass_index + stop / len(sizes)) / pass_count, rows[offsets[start] : offsets[stop]], sizes[start:stop]


def _view_layers(values: Floats, shapes: list[tuple[int, int]]) -> Layers:
    """Views of a flat parameter vector as each layer's weights and biases."""
    layers = []
    for input_count, output_count in shapes:
        layer, values = np.split(values, [(input_count + 1) * output_count])
        layers.append((layer[:-output_count].reshape(input_count, output_count), layer[-output_count:]))
    return layers
