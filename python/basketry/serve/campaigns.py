"""The campaign rules for one request, as the models campaign_pools and campaign_entries apply them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketry.serve.arrays import Keys
from basketry.serve.kernels import find_keys
from basketry.serve.query import Query
from basketry.training.calibration import sigmoid


def sort_by_campaign_rules(
    query: Query, list_name: str, products: Keys, scores: NDArray[Any], has_tiers: bool
) -> NDArray[np.intp]:
    """The indices of `products` in the list's order, without the recent purchases."""
    scores = scores.astype(np.float64)
    tiers = np.floor(scores) if has_tiers else np.zeros_like(scores)
    weights = (scores - tiers) / (tiers + 1 - scores) if has_tiers else sigmoid(scores)
    boost_factors, value_factors, pin_ranks = query.tables["product_adjustments"].values[products].T
    is_recent, is_rotated = (
        find_keys(query.tables[name].get_rows(query.profile)[0], products) >= 0
        for name in ("recent_purchases", f"{query.plan.task}.{list_name}.rotated")
    )
    # NaN, the pin_rank of a product that is not pinned, sorts last.
    order = np.lexsort((-weights * boost_factors * value_factors, -tiers, is_rotated, pin_ranks))
    return order[~is_recent[order]]
