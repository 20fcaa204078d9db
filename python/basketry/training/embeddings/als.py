"""Alternating least squares on the user-product matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketry.kernels import limit_blas_threads

Vectors = NDArray[np.float32]


def fit_als(
    users: NDArray[Any], products: NDArray[Any], weights: NDArray[Any], thread_count: int, dimensions: int = 32
) -> tuple[Vectors, Vectors]:
    """Vectors for users and products numbered from 0, whose dot product is high where the weight is."""
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix

    if not len(users):
        return np.zeros((0, dimensions), np.float32), np.zeros((0, dimensions), np.float32)
    confidence = csr_matrix((1 + 8 * np.log1p(weights), (users, products)), dtype=np.float32)
    # The sparser the matrix, the more each entry must count against the zeros.
    confidence_scale = float(np.clip(0.004 * np.prod(confidence.shape, dtype=float) / confidence.nnz, 1, 4))
    confidence *= confidence_scale
    # The library has threads of its own, which a threaded BLAS would contend with.
    with limit_blas_threads():
        model = AlternatingLeastSquares(
            dimensions, 20 * confidence_scale, iterations=4, num_threads=thread_count, random_state=0
        )
        # Two conjugate-gradient steps suggest almost as well as the default three. One does not.
        model.cg_steps = 2
        model.fit(confidence, show_progress=False)
    return model.user_factors, model.item_factors
