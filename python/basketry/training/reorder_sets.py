"""The `reorder` list: a set of the user's past purchases, with or without the label "None"."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketry.training.arrays import Columns, find_offsets
from basketry.training.expected_f1 import select_baskets

NONE_WEIGHTS = {"independent": 0.0, "blended": 0.5, "own_model": 1.0}


@dataclass(frozen=True)
class Repeats:
    """Each query's candidates that were bought before, the most probable first."""

    query_ids: NDArray[Any]
    offsets: NDArray[Any]
    # Indices into the scored rows.
    rows: NDArray[Any]
    product_keys: NDArray[Any]
    probabilities: NDArray[Any]

    @classmethod
    def from_candidates(cls, candidates: Columns, probabilities: NDArray[Any]) -> Repeats:
        starts, rows = find_offsets(candidates["query_id"]), np.flatnonzero(candidates["is_repeat"])
        rounded = probabilities.astype(np.float32)
        rows = rows[np.lexsort((-rounded[rows], candidates["query_id"][rows]))]
        offsets = np.append(0, np.cumsum(candidates["is_repeat"]))[starts]
        query_ids = candidates["query_id"][starts[:-1]]
        return cls(query_ids, offsets, rows, candidates["product_key"][rows], rounded[rows].astype(np.float64))

    def estimate_none(self, activity: NDArray[Any], none_weight: float) -> NDArray[np.float64]:
        """Each query's probability of no reorder. `activity` is the activity model's probability of one."""
        log_misses = np.append(0, np.cumsum(np.log1p(-np.minimum(self.probabilities, 1 - 1e-12))))
        independent = np.minimum(np.exp(np.diff(log_misses[self.offsets])), 1).astype(np.float32)
        # A user with nothing to reorder is certain not to, whatever a model says.
        blended = none_weight * (1 - activity) + (1 - none_weight) * independent
        return np.where(np.diff(self.offsets) > 0, blended, 1.0)

    def select_by_expected_f1(self, none_probabilities: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each set's size, and whether it holds None."""
        baskets = select_baskets(self.probabilities, self.offsets, none_probabilities)
        return baskets.size, baskets.with_none

    def select_by_threshold(self, threshold: float) -> tuple[NDArray[Any], NDArray[Any]]:
        sizes = np.diff(np.append(0, np.cumsum(self.probabilities > threshold))[self.offsets])
        return sizes, sizes == 0

    def compute_mean_f1(
        self, sizes: NDArray[Any], with_none: NDArray[Any], is_hit: NDArray[Any], label_counts: NDArray[Any]
    ) -> float:
        hits_before, starts = np.append(0, np.cumsum(is_hit)), self.offsets[:-1]
        hits = hits_before[starts + sizes] - hits_before[starts] + (with_none & (label_counts == 0))
        return float(np.mean(2 * hits / (sizes + with_none + np.maximum(label_counts, 1))))

    def to_entries(self, sizes: NDArray[Any], with_none: NDArray[Any], none_probabilities: NDArray[Any]) -> Columns:
        """The sets as rows, ranked by probability. None has product_key 0 and no probability."""
        counts = np.diff(self.offsets)
        is_selected = np.arange(len(self.rows)) - np.repeat(self.offsets[:-1], counts) < np.repeat(sizes, counts)
        query_ids = np.concatenate([np.repeat(self.query_ids, counts)[is_selected], self.query_ids[with_none]])
        product_keys = np.concatenate([self.product_keys[is_selected], np.zeros(with_none.sum(), np.int32)])
        scores = np.concatenate([self.probabilities[is_selected], none_probabilities[with_none]]).astype(np.float32)
        order = np.lexsort((-scores, query_ids))
        offsets = find_offsets(query_ids[order])
        return {
            "query_id": query_ids[order],
            "list_rank": np.arange(len(order)) - np.repeat(offsets[:-1], np.diff(offsets)) + 1,
            "product_key": product_keys[order],
            "score": scores[order],
            "probability": np.where(product_keys[order] > 0, scores[order], np.nan),
        }
