"""Planning an A/B test."""

import math
from statistics import NormalDist

from basketry.errors import UsageError


def sample_size(base_rate: float, relative_effect: float, power: float = 0.8, alpha: float = 0.05) -> int:
    """The users that each of two equal groups needs, for a two-sided test of a change in a rate."""
    changed = base_rate * (1 + relative_effect)
    for name, value in {"base rate": base_rate, "changed rate": changed, "power": power, "alpha": alpha}.items():
        if not 0 < value < 1:
            raise UsageError(f"The {name} is {value:g}, and must lie between 0 and 1. Write 5% as 0.05.")
    if power <= alpha:
        raise UsageError(f"The power ({power:g}) must exceed alpha ({alpha:g}).")
    if changed == base_rate:
        raise UsageError("No sample can detect an effect of 0.")
    mean, quantile = (base_rate + changed) / 2, NormalDist().inv_cdf
    if_equal = math.sqrt(2 * mean * (1 - mean))
    if_changed = math.sqrt(base_rate * (1 - base_rate) + changed * (1 - changed))
    return math.ceil(((quantile(1 - alpha / 2) * if_equal + quantile(power) * if_changed) / (changed - base_rate)) ** 2)
