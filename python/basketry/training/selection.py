"""Selecting each query's list from its scored candidates. The batch and the request path share this."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketry.kernels import compile_kernel


@compile_kernel
def select_top_rows(
    scores: NDArray[Any],
    offsets: NDArray[Any],
    is_allowed: NDArray[Any],
    variant_keys: NDArray[Any],
    category_keys: NDArray[Any],
    size: int,
    max_per_variant: int,
    max_per_category: int,
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """The indices and ranks of each query's best allowed rows, as `strategy_lists` selects them in SQL.

    The earlier row wins a tie. A maximum of 0 disables its rule, and a category key of 0 means no category.
    """
    capacity = min(len(scores), (len(offsets) - 1) * size)
    indices, ranks = np.empty(capacity, np.int64), np.empty(capacity, np.int32)
    total = 0
    for query in range(len(offsets) - 1):
        rows = offsets[query] + np.flatnonzero(is_allowed[offsets[query] : offsets[query + 1]])
        rows = rows[np.argsort(-scores[rows], kind="mergesort")]
        first = total
        for index in range(len(rows)):
            if total - first == size:
                break
            row, same_variant, same_category = rows[index], 0, 0
            if max_per_variant:
                for earlier in range(index):
                    same_variant += variant_keys[rows[earlier]] == variant_keys[row]
            if max_per_category and category_keys[row]:
                for selected in range(first, total):
                    same_category += category_keys[indices[selected]] == category_keys[row]
            if same_variant < max(max_per_variant, 1) and same_category < max(max_per_category, 1):
                indices[total], ranks[total] = row, total - first + 1
                total += 1
    return indices[:total], ranks[:total]
