"""Fit several rankers concurrently."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from basketry.kernels import limit_blas_threads
from basketry.training.rankers.base import Ranker
from basketry.training.rankers.frame import Frame


def fit_in_parallel(fits: Sequence[tuple[Ranker, Frame, Frame | None]], thread_count: int) -> None:
    """Concurrent fits use the cores better than one fit's threads, which synchronise at every split."""
    for ranker, _, _ in fits:
        ranker.thread_count = max(thread_count // len(fits), 1)
    try:
        with limit_blas_threads(), ThreadPoolExecutor(thread_count) as pool:
            longest_first = sorted(fits, key=lambda fit: (-len(fit[1]), not fit[0].has_ranking_objective))
            list(pool.map(lambda fit: fit[0].fit(fit[1], fit[2]), longest_first))
    finally:
        for ranker, _, _ in fits:
            ranker.thread_count = thread_count
