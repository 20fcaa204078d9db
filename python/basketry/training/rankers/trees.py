"""One compiled evaluator for every library's boosted trees.

Like QuickScorer (Lucchese et al., SIGIR 2015), it never branches: it applies every split to a whole block of
rows. Values are first reduced to one-byte bins, and a row's state in a tree is one byte too, so that a vector
instruction serves up to 64 rows.

Leaves are numbered from left to right, and a row's state is the leftmost leaf that it can still reach. Taking
parents before children, a split moves the rows that are at its own leftmost leaf, and exceed its threshold, to
the leftmost leaf of its right side. After the last split, each row's state is its leaf.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.kernels import compile_kernel, run_in_parallel
from basketry.training.rankers.frame import Floats

MAX_LEAVES = 256
_BLOCK_ROWS = 320
_CHUNK_ROWS = 32 * _BLOCK_ROWS
# The kernel takes thresholds, splits and trees four at a time, so each is padded with ones that do nothing.
_UNROLL = 4
# A feature with more thresholds than one byte can tell apart is binned several times, once for each chunk of them.
_MAX_THRESHOLDS = 252
_MISSING_BIN = 255


class Tree(NamedTuple):
    """Arrays by node, the root first. A row goes right when its value exceeds the threshold."""

    left: Sequence[int]  # Negative at a leaf.
    right: Sequence[int]
    feature: Sequence[int]
    threshold: Sequence[float]  # Each is exactly a float32.
    missing_goes_right: Sequence[bool]
    value: Sequence[float]
    weight: Sequence[float]  # The training rows' weight in each leaf.


class Forest(NamedTuple):
    """Trees laid out for the kernel."""

    binned_features: NDArray[np.int64]
    threshold_offsets: NDArray[np.int64]
    thresholds: Floats
    split_offsets: NDArray[np.int64]
    # For each split: its row of bins, the highest bin that stays left, its leftmost leaf, and its right side's.
    splits: NDArray[np.uint32]
    leaf_values: Floats
    intercept: NDArray[np.float64]

    @classmethod
    def from_trees(cls, trees: Sequence[Tree], intercept: float = 0.0) -> Forest:
        binned_features, threshold_offsets, thresholds, bins = _plan_bins(trees)
        splits: list[tuple[int, int, int, int]] = []
        split_offsets = [0]
        leaves = []
        for tree in trees:
            leaves.append(_append_splits(tree, bins, splits))
            splits += [(0, _MISSING_BIN, 0, 0)] * (-len(splits) % _UNROLL)
            split_offsets.append(len(splits))
        split_offsets += [len(splits)] * (-len(trees) % _UNROLL)
        leaf_values = np.zeros((len(split_offsets) - 1, max(map(len, leaves), default=1)), np.float32)
        for row, values in zip(leaf_values, leaves, strict=False):
            row[: len(values)] = values
        return cls(
            np.array(binned_features, np.int64),
            np.array(threshold_offsets, np.int64),
            np.array(thresholds, np.float32),
            np.array(split_offsets, np.int64),
            np.array(splits, np.uint32).reshape(-1, 4),
            leaf_values,
            np.array([intercept], np.float64),
        )

    def score(self, features: Floats, thread_count: int = 1) -> Floats:
        """The sum of each row's leaves. Column-major features are the quickest to read."""
        if features.shape[1] <= self.binned_features.max(initial=-1):
            raise ValueError(f"The trees split on more features than the {features.shape[1]} given.")
        scores = np.empty(len(features), np.float32)
        run_in_parallel(
            lambda start, stop: _score_rows(features, start, stop, scores, *self),
            len(scores),
            _CHUNK_ROWS,
            thread_count,
        )
        return scores

    def save(self, path: Path) -> None:
        np.savez(path, **self._asdict())

    @classmethod
    def load(cls, path: Path) -> Forest:
        with np.load(path) as arrays:
            return cls(*(arrays[name] for name in cls._fields))


# From a feature and a threshold to the binned column that holds it, and its number there.
_Bins = dict[tuple[int, float], tuple[int, int]]


def _plan_bins(trees: Sequence[Tree]) -> tuple[list[int], list[int], list[float], _Bins]:
    used: dict[int, set[float]] = {}
    for tree in trees:
        for left, feature, threshold in zip(tree.left, tree.feature, tree.threshold, strict=True):
            if left >= 0:
                used.setdefault(feature, set()).add(threshold)
    features: list[int] = []
    offsets = [0]
    thresholds: list[float] = []
    bins: _Bins = {}
    for feature in sorted(used):
        ascending = sorted(used[feature])
        for start in range(0, len(ascending), _MAX_THRESHOLDS):
            chunk = ascending[start : start + _MAX_THRESHOLDS]
            bins |= {(feature, threshold): (len(features), index) for index, threshold in enumerate(chunk)}
            features.append(feature)
            thresholds += chunk + [np.inf] * (-len(chunk) % _UNROLL)
            offsets.append(len(thresholds))
    return features, offsets, thresholds, bins


def _append_splits(tree: Tree, bins: _Bins, splits: list[tuple[int, int, int, int]]) -> list[float]:
    """Append the tree's splits, parents first, and return its leaves' values from left to right."""
    if sum(left >= 0 for left in tree.left) >= MAX_LEAVES:
        raise ValueError(f"The tree evaluator takes at most {MAX_LEAVES} leaves a tree.")
    leaves: list[float] = []

    def visit_node(node: int) -> None:
        if tree.left[node] < 0:
            leaves.append(tree.value[node])
            return
        column, highest_left_bin = bins[tree.feature[node], tree.threshold[node]]
        slot, leftmost = len(splits), len(leaves)
        splits.append((0, 0, 0, 0))
        visit_node(tree.left[node])
        splits[slot] = (2 * column + tree.missing_goes_right[node], highest_left_bin, leftmost, len(leaves))
        visit_node(tree.right[node])

    visit_node(0)
    return leaves


@compile_kernel
def _score_rows(
    features: Floats,
    start: int,
    stop: int,
    scores: Floats,
    binned_features: NDArray[np.int64],
    threshold_offsets: NDArray[np.int64],
    thresholds: Floats,
    split_offsets: NDArray[np.int64],
    splits: NDArray[np.uint32],
    leaf_values: Floats,
    intercept: NDArray[np.float64],
) -> None:
    values = np.zeros(_BLOCK_ROWS, np.float32)
    counts = np.empty(_BLOCK_ROWS, np.int32)
    bins = np.empty((2 * len(binned_features), _BLOCK_ROWS), np.uint8)
    leaf_indices = np.empty((_UNROLL, _BLOCK_ROWS), np.uint8)
    sums = np.empty(_BLOCK_ROWS, np.float64)
    for first in range(start, stop, _BLOCK_ROWS):
        row_count = min(_BLOCK_ROWS, stop - first)
        for column in range(len(binned_features)):
            feature = binned_features[column]
            for row in range(row_count):
                # An unsigned index spares the test for a negative one, which would stop vectorisation.
                values[row] = features[np.uint64(first + row), feature]
            counts[:] = 0
            for index in range(threshold_offsets[column], threshold_offsets[column + 1], _UNROLL):
                _count_exceeded(
                    values,
                    thresholds[index],
                    thresholds[index + 1],
                    thresholds[index + 2],
                    thresholds[index + 3],
                    counts,
                )
            # NaN exceeds nothing, so it goes left. A second copy serves the splits that send it right.
            for row in range(_BLOCK_ROWS):
                bins[2 * column, row] = counts[row]
                bins[2 * column + 1, row] = _MISSING_BIN if np.isnan(values[row]) else counts[row]
        sums[:] = intercept[0]
        for tree in range(0, len(leaf_values), _UNROLL):
            leaf_indices[:] = 0
            for lane in range(_UNROLL):
                for index in range(split_offsets[tree + lane], split_offsets[tree + lane + 1], _UNROLL):
                    a, b = _read_split(splits, index), _read_split(splits, index + 1)
                    c, d = _read_split(splits, index + 2), _read_split(splits, index + 3)
                    for row in range(_BLOCK_ROWS):
                        leaf = _apply_split(leaf_indices[lane, row], bins[a[0], row], a)
                        leaf = _apply_split(leaf, bins[b[0], row], b)
                        leaf = _apply_split(leaf, bins[c[0], row], c)
                        leaf_indices[lane, row] = _apply_split(leaf, bins[d[0], row], d)
            for row in range(row_count):
                sums[row] += (leaf_values[tree, leaf_indices[0, row]] + leaf_values[tree + 1, leaf_indices[1, row]]) + (
                    leaf_values[tree + 2, leaf_indices[2, row]] + leaf_values[tree + 3, leaf_indices[3, row]]
                )
        for row in range(row_count):
            scores[first + row] = sums[row]


@compile_kernel
def _count_exceeded(values: Floats, a: float, b: float, c: float, d: float, counts: NDArray[np.int32]) -> None:
    for row in range(_BLOCK_ROWS):
        value = values[row]
        counts[row] += np.int32(value > a) + np.int32(value > b) + np.int32(value > c) + np.int32(value > d)


@compile_kernel
def _read_split(splits: NDArray[np.uint32], index: int) -> tuple[Any, np.uint8, np.uint8, np.uint8]:
    return splits[index, 0], np.uint8(splits[index, 1]), np.uint8(splits[index, 2]), np.uint8(splits[index, 3])


@compile_kernel
def _apply_split(leaf: np.uint8, row_bin: np.uint8, split: tuple[Any, np.uint8, np.uint8, np.uint8]) -> np.uint8:
    _, highest_left_bin, leftmost, right_leftmost = split
    return right_leftmost if (leaf == leftmost) & (row_bin > highest_left_bin) else leaf
