"""Compile numerical kernels with Numba, and run them on several threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from importlib import import_module
from typing import Any, cast

import numba
import numba.np.linalg
from threadpoolctl import threadpool_limits


def _import_numba_array_math() -> None:
    """Skip Numba's check for BLAS, which imports scipy.linalg on the first call of any kernel. SciPy is required."""
    ensure_blas = numba.np.linalg.ensure_blas
    numba.np.linalg.ensure_blas = lambda: None
    try:
        import_module("numba.np.arraymath")
    finally:
        numba.np.linalg.ensure_blas = ensure_blas


_import_numba_array_math()


def compile_kernel[**Parameters, Result](function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Compile on first use, and cache the machine code beside the source or else in the user's cache directory."""
    options = {"nogil": True, "error_model": "numpy"}
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither directory is writable, as in a read-only container.
        compiled = numba.njit(**options)(function)
    return cast(Callable[Parameters, Result], compiled)


def limit_blas_threads(thread_count: int = 1) -> AbstractContextManager[Any]:
    """Limit the BLAS libraries that are already loaded. The limit applies to the whole process."""
    return cast(AbstractContextManager[Any], threadpool_limits(thread_count, user_api="blas"))


def run_in_parallel(task: Callable[[int, int], None], item_count: int, chunk_size: int, thread_count: int) -> None:
    """Call `task(start, stop)` on ranges that cover `item_count` items. A single chunk runs on the calling thread.

    Kernels release the GIL, so plain threads suffice. Numba's own pool would add another OpenMP runtime to the
    rankers', or abort the process when two threads call it at once.
    """
    starts = range(0, item_count, chunk_size)
    worker_count = min(thread_count, len(starts))
    if worker_count <= 1:
        task(0, item_count)
        return
    with ThreadPoolExecutor(worker_count) as pool:
        list(pool.map(lambda start: task(start, min(start + chunk_size, item_count)), starts))
