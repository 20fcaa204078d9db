"""Exact nearest neighbours by inner product."""

import numpy as np
from numpy.typing import NDArray

from basketry.kernels import compile_kernel, limit_blas_threads, run_in_parallel

Vectors = NDArray[np.float32]
# One block of inner products fits in the processor's cache.
_BLOCK_QUERIES, _BLOCK_ITEMS = 256, 1024


def find_nearest(queries: Vectors, items: Vectors, count: int, thread_count: int) -> tuple[NDArray[np.int64], Vectors]:
    """Each query's top `count` item indices and scores, padded with -1 and -inf. The lower index wins a tie."""
    indices = np.full((len(queries), count), -1, np.int64)
    scores = np.full((len(queries), count), -np.inf, np.float32)

    def search_range(start: int, stop: int) -> None:
        for first_query in range(start, stop, _BLOCK_QUERIES):
            rows = slice(first_query, first_query + _BLOCK_QUERIES)
            for first_item in range(0, len(items), _BLOCK_ITEMS):
                block = queries[rows] @ items[first_item : first_item + _BLOCK_ITEMS].T
                _merge_top_k(block.astype(np.float32, copy=False), first_item, indices[rows], scores[rows])

    if count:
        with limit_blas_threads():
            run_in_parallel(search_range, len(queries), _BLOCK_QUERIES, thread_count)
    return indices, scores


@compile_kernel
def _merge_top_k(block: Vectors, first_item: int, indices: NDArray[np.int64], scores: Vectors) -> None:
    last = scores.shape[1] - 1
    for row in range(len(block)):
        threshold = scores[row, last]
        # This loop vectorises, and in a large search it rules out most rows of a block.
        exceeded_count = 0
        for column in range(block.shape[1]):
            exceeded_count += block[row, column] > threshold
        if not exceeded_count:
            continue
        for column in range(block.shape[1]):
            score = block[row, column]
            if score > threshold:
                rank = last
                while rank > 0 and scores[row, rank - 1] < score:
                    scores[row, rank], indices[row, rank] = scores[row, rank - 1], indices[row, rank - 1]
                    rank -= 1
                scores[row, rank], indices[row, rank] = score, first_item + column
                threshold = scores[row, last]
