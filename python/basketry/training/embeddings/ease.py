"""EASE (Steck, 2019) on baskets: one ridge regression for each product on all the others."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# The fit inverts a square matrix of this side, so it takes only the products in most demand.
MAX_PRODUCTS = 3000
_L2_PENALTY = 10


def fit_ease(
    baskets: NDArray[Any], products: NDArray[Any], weights: NDArray[Any], count: int
) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.float32]]:
    """Each product's `count` highest positive coefficients, as (product, other product, coefficient).

    Unlike an association rule, a coefficient is conditional on the rest of the basket, so a cart's coefficients add up
    without counting correlated products twice.
    """
    from scipy.linalg import inv
    from scipy.sparse import csr_matrix

    basket_matrix = csr_matrix((np.sqrt(weights), (baskets, products)), dtype=np.float32)
    gram = (basket_matrix.T @ basket_matrix).toarray()
    gram[np.diag_indices_from(gram)] += _L2_PENALTY
    coefficients = inv(gram, overwrite_a=True, check_finite=False)
    coefficients /= -np.diag(coefficients)
    count = min(count, len(gram))
    top_indices = np.argpartition(coefficients, -count, axis=1)[:, -count:]
    top_coefficients = np.take_along_axis(coefficients, top_indices, axis=1)
    rows, columns = np.nonzero(top_coefficients > 1e-4)
    return rows, top_indices[rows, columns], top_coefficients[rows, columns]
