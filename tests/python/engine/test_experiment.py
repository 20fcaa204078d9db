import numpy as np
import pytest
from scipy.stats import norm

from basketry.errors import UsageError
from basketry.experiment import sample_size


def test_sample_size_equals_published_value():
    # R's power.prop.test(p1 = 0.5, p2 = 0.75, power = 0.9) gives 76.7.
    assert sample_size(0.5, 0.5, power=0.9) == 77


@pytest.mark.parametrize(("base_rate", "effect", "power", "alpha"), [(0.05, 0.1, 0.8, 0.05), (0.3, -0.2, 0.95, 0.01)])
def test_sample_size_reaches_power_in_simulation(base_rate, effect, power, alpha):
    user_count = sample_size(base_rate, effect, power, alpha)
    rates = (
        np.random.default_rng(0).binomial(user_count, [base_rate, base_rate * (1 + effect)], (40_000, 2)) / user_count
    )
    pooled = rates.mean(axis=1)
    z = (rates[:, 1] - rates[:, 0]) / np.sqrt(2 * pooled * (1 - pooled) / user_count)
    assert (np.abs(z) > norm.isf(alpha / 2)).mean() == pytest.approx(power, abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((5, 0.1), "base rate"),
        ((float("nan"), 0.1), "base rate"),
        ((0.1, 0), "effect of 0"),
        ((0.5, 10), "changed rate"),
        ((0.5, float("nan")), "changed rate"),
        ((0.1, 0.1, 80), "power"),
        ((0.1, 0.1, 0.8, 0), "alpha"),
        ((0.1, 0.1, 0.05, 0.8), "must exceed"),
    ],
)
def test_sample_size_refuses_invalid_argument_by_name(arguments, message):
    with pytest.raises(UsageError, match=message):
        sample_size(*arguments)
