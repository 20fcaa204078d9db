"""Vectorised draws that the generators share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def scaled_users(full_count: int, scale: float) -> int:
    return max(1, round(full_count * scale))


def scaled_catalogue(full_count: int, scale: float) -> int:
    """A sample of users still buys much of the catalogue, so it shrinks with the square root of the scale."""
    return max(1000, round(full_count * float(np.sqrt(scale))))


def chunks(count: int, size: int) -> Iterator[range]:
    return (range(start, min(start + size, count)) for start in range(0, count, size))


def starts(sizes: Array) -> Array:
    """The first row of each run, for runs of these sizes laid end to end."""
    return np.asarray(np.cumsum(sizes) - sizes)


def expand(sizes: Array) -> tuple[Array, Array]:
    """For runs of these sizes laid end to end: each row's run, and its place in that run from 0."""
    run = np.repeat(np.arange(len(sizes)), sizes)
    return run, np.arange(len(run)) - starts(sizes)[run]


def latest_where(condition: Array) -> Array:
    """For each row, the latest row up to it that meets the condition, or -1."""
    return np.maximum.accumulate(np.where(condition, np.arange(len(condition)), -1))


def unit_lognormal(random: np.random.Generator, sigma: float, count: int) -> Array:
    """Skewed multipliers whose mean is 1."""
    return random.lognormal(-(sigma**2) / 2, sigma, count)


def weighted_choice(random: np.random.Generator, weights: Array, count: int) -> Array:
    return random.choice(len(weights), count, p=weights / weights.sum())


class GroupSampler:
    """Draws members of given groups in proportion to their weights. Every group asked for must have some weight."""

    def __init__(self, group_of_member: Array, weights: Array) -> None:
        self.group_weights = np.bincount(group_of_member, weights)
        self._members = np.argsort(group_of_member, kind="stable")
        self._cumulative = np.cumsum(weights[self._members])
        sizes = np.bincount(group_of_member)
        self._first = starts(sizes)
        self._last = self._first + sizes - 1
        self._floors = np.concatenate([[0.0], self._cumulative])[self._first]

    def draw(self, random: np.random.Generator, groups: Array) -> Array:
        points = self._floors[groups] + random.random(len(groups)) * self.group_weights[groups]
        # Rounding can carry a point just over its group's edge.
        places = np.clip(np.searchsorted(self._cumulative, points), self._first[groups], self._last[groups])
        return np.asarray(self._members[places])


class RowSampler:
    """Draws a column for each given row of a matrix of weights."""

    def __init__(self, weights: Array) -> None:
        row_count, self._column_count = weights.shape
        self._cells = GroupSampler(np.repeat(np.arange(row_count), self._column_count), weights.ravel())

    def draw(self, random: np.random.Generator, rows: Array) -> Array:
        columns: Array = self._cells.draw(random, rows) % self._column_count
        return columns
