"""The rows that rankers are trained on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# LightGBM refuses a larger ranking group.
MAX_GROUP_ROWS = 10_000


@dataclass(frozen=True)
class Frame:
    """One row for each query and candidate. A query's rows are contiguous, and NaN is a missing feature."""

    features: Floats
    labels: NDArray[Any]
    groups: NDArray[np.int64]
    users: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.labels)

    def select_rows(self, selection: NDArray[Any]) -> Frame:
        """`selection` is a boolean mask or an array of row indices."""
        rows = np.flatnonzero(selection) if selection.dtype == np.bool_ else selection
        is_column_major = self.features.flags.f_contiguous
        features = self.features.T.take(rows, axis=1).T if is_column_major else self.features[rows]
        return Frame(features, self.labels[rows], self.groups[rows], self.users[rows])

    def sample_rows(self, max_rows: int, seed: int) -> Frame:
        if len(self) <= max_rows:
            return self
        return self.select_rows(np.sort(np.random.default_rng(seed).choice(len(self), max_rows, replace=False)))

    def get_group_sizes(self) -> NDArray[np.int64]:
        starts = np.flatnonzero(np.diff(self.groups, prepend=self.groups[:1] - 1))
        return np.diff(starts, append=len(self))

    def has_both_labels(self) -> bool:
        return 0 < int(np.count_nonzero(self.labels)) < len(self)

    def select_ranking_groups(self, seed: int) -> Frame:
        """The groups that hold both labels, renumbered in ascending order and split at MAX_GROUP_ROWS.

        Rows are shuffled within their query. The libraries break ties by position, so positives that came first
        would make the first tree look the best.
        """
        sizes = self.get_group_sizes()
        queries = np.repeat(np.arange(len(sizes)), sizes)
        rows = np.argsort(queries + np.random.default_rng(seed).random(len(self)) / 2)
        positions = np.arange(len(self)) - (np.cumsum(sizes) - sizes)[queries]
        groups = np.cumsum(positions % MAX_GROUP_ROWS == 0) - 1
        positives = np.bincount(groups, weights=self.labels[rows])
        is_selected = ((positives > 0) & (positives < np.bincount(groups)))[groups]
        return replace(self.select_rows(rows[is_selected]), groups=groups[is_selected])
