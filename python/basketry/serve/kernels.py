"""The compiled loops of a request: each replaces many small NumPy calls, whose overhead would dominate."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketry.kernels import compile_kernel
from basketry.serve.arrays import Keys, Rows, set_read_only

AGGREGATES = ("sum", "avg", "min", "max")
_SUM, _AVG, _MIN, _MAX = range(4)
NO_KEYS: Keys = set_read_only(np.zeros(0, np.int32))

type Indices = NDArray[np.int64]
type Floats = NDArray[np.float32]


def aggregate_ranges(
    starts: Indices, stops: Indices, keys: Keys, scores: Floats, weights: NDArray[np.float64], specs: Indices
) -> tuple[Keys, Floats]:
    """Group by key the rows from `starts[seed]` to `stops[seed]` of every seed.

    Each row of `specs` is an output column: an index into AGGREGATES, a column of `weights` and one of `scores`.
    A column of -1 is the constant 1, and a term that is NaN doesn't count.
    """
    entries, origins = _expand_ranges(starts, stops, keys)
    entries.sort()
    group_keys, values = _reduce_entries(entries, origins, scores, weights, specs)
    return set_read_only(group_keys), set_read_only(values)


def join_columns(rows: Rows, lookup: Keys, columns: Indices, out: Floats) -> None:
    """For each (source, target) in `columns`, copy that column of the rows of `lookup` to the row `out[target]`."""
    _join_columns(NO_KEYS if rows.keys is None else rows.keys, rows.keys is None, rows.values, lookup, columns, out)


@compile_kernel
def find_keys(keys: Keys, lookup: Keys) -> Keys:
    """The index in the ascending `keys` of each of `lookup`, or -1."""
    indices = np.empty(len(lookup), np.int32)
    for position in range(len(lookup)):
        indices[position] = _find_key(keys, lookup[position])
    return indices


@compile_kernel
def mark_allowed(attributes: Keys, column: int, exclusions: Keys, products: Keys) -> NDArray[np.bool_]:
    """Whether each product has a positive value in `column` of `attributes`, and is not in `exclusions`."""
    is_allowed = np.empty(len(products), np.bool_)
    for index in range(len(products)):
        is_allowed[index] = attributes[products[index], column] > 0 and _find_key(exclusions, products[index]) < 0
    return is_allowed


@compile_kernel
def pivot_ranks(keys: Keys, proposals: NDArray[np.int16], quotas: Indices, order: Indices) -> tuple[Keys, Floats]:
    """From rows of source and rank to one row for each key: its best rank in each source, and its count of rows.

    `order` sorts `keys`. A rank beyond its source's quota doesn't count.
    """
    products, values = np.empty(len(keys), np.int32), np.empty((len(keys), len(quotas) + 1), np.float32)
    last = -1
    for row in order:
        source, rank = proposals[row, 0], proposals[row, 1]
        if rank > quotas[source]:
            continue
        if last < 0 or products[last] != keys[row]:
            last += 1
            products[last] = keys[row]
            for column in range(len(quotas)):
                values[last, column] = np.nan
            values[last, -1] = 0
        if not values[last, source] <= rank:
            values[last, source] = rank
        values[last, -1] += 1
    return products[: last + 1], values[: last + 1]


@compile_kernel
def average_vectors(vectors: Floats, seeds: Keys, weights: NDArray[np.float64], column: int) -> Floats:
    """The mean of the seeds' vectors, weighted by `column` of `weights`, without nulls. NaN if there is none."""
    sums, mean, total = np.zeros(vectors.shape[1]), np.empty(vectors.shape[1], np.float32), 0.0
    for index in range(len(seeds)):
        if not np.isnan(weights[index, column] + vectors[seeds[index], 0]):
            total += weights[index, column]
            for dimension in range(len(sums)):
                sums[dimension] += weights[index, column] * vectors[seeds[index], dimension]
    for dimension in range(len(sums)):
        mean[dimension] = sums[dimension] / total
    return mean


@compile_kernel
def select_top_indices(scores: Floats, column: int, is_allowed: NDArray[np.bool_], count: int) -> Indices:
    """The allowed rows with the highest values in `column`, best first. NaN is last, and the earlier row wins a tie."""
    indices, best = np.empty(count + 1, np.int64), np.empty(count + 1, np.float32)
    length = 0
    for row in range(len(scores)):
        if is_allowed[row]:
            score = np.float32(-np.inf) if np.isnan(scores[row, column]) else scores[row, column]
            index = length
            while index and best[index - 1] < score:
                best[index], indices[index] = best[index - 1], indices[index - 1]
                index -= 1
            best[index], indices[index] = score, row
            length += length < count
    return indices[:length]


@compile_kernel
def _expand_ranges(starts: Indices, stops: Indices, keys: Keys) -> tuple[Indices, Indices]:
    """Each row as its key and entry number in one integer, and by entry number its seed and row."""
    total = 0
    for seed in range(len(starts)):
        total += stops[seed] - starts[seed]
    entries, origins = np.empty(total, np.int64), np.empty((total, 2), np.int64)
    entry = 0
    for seed in range(len(starts)):
        for row in range(starts[seed], stops[seed]):
            entries[entry] = np.int64(keys[row]) << 32 | entry
            origins[entry, 0], origins[entry, 1] = seed, row
            entry += 1
    return entries, origins


@compile_kernel
def _reduce_entries(
    entries: Indices, origins: Indices, scores: Floats, weights: NDArray[Any], specs: Indices
) -> tuple[Keys, Floats]:
    keys, values = np.empty(len(entries), np.int32), np.empty((len(entries), len(specs)), np.float32)
    group = start = 0
    while start < len(entries):
        stop = start + 1
        while stop < len(entries) and entries[stop] >> 32 == entries[start] >> 32:
            stop += 1
        keys[group] = entries[start] >> 32
        for column in range(len(specs)):
            aggregate, weight, score = specs[column, 0], specs[column, 1], specs[column, 2]
            result, count = np.nan, 0
            for index in range(start, stop):
                entry = entries[index] & 0xFFFFFFFF
                term = weights[origins[entry, 0], weight] if weight >= 0 else 1.0
                if score >= 0:
                    term *= scores[origins[entry, 1], score]
                if np.isnan(term):
                    continue
                if count and aggregate <= _AVG:
                    result += term
                elif not count or (term < result if aggregate == _MIN else term > result):
                    result = term
                count += 1
            values[group, column] = result / count if aggregate == _AVG else result
        group, start = group + 1, stop
    return keys[:group], values[:group]


@compile_kernel
def _join_columns(keys: Keys, is_dense: bool, values: Floats, lookup: Keys, columns: Indices, out: Floats) -> None:
    row = -1
    for index in range(len(lookup)):
        if not index or lookup[index] != lookup[index - 1]:
            row = lookup[index] if is_dense else _find_key(keys, lookup[index])
        if 0 <= row < len(values):
            for column in range(len(columns)):
                # An unsigned index avoids the check for a negative one.
                out[np.uint64(columns[column, 1]), index] = values[np.uint64(row), np.uint64(columns[column, 0])]


@compile_kernel
def _find_key(keys: Keys, key: int) -> int:
    low, length = 0, len(keys)
    while length > 1:
        half = length >> 1
        low += half * (keys[np.uint64(low + half)] <= key)
        length -= half
    return low if length and keys[low] == key else -1
