import numpy as np
import pytest

from basketry.outcomes.experiment import compare_groups
from basketry.outcomes.statistics import compute_sample_ratio_p_value


def simulate_nightly_results(seed, user_count, control_share, lift, day_count=28):
    """Yields each night's rows, and the revenue that treatment adds per user in expectation.

    Order rates and spend are lognormal between users, and each order's value has a Pareto tail of infinite variance.
    """
    generator, tail_index = np.random.default_rng(seed), 1.8
    is_control = generator.random(user_count) < control_share
    rates, scales = 0.03 * generator.lognormal(0, 1, user_count), 20 * generator.lognormal(0, 1, user_count)

    def draw_orders(multiplier, days):
        counts = generator.poisson(rates * multiplier * days)
        values = 1 + generator.pareto(tail_index, counts.sum())
        return counts, scales * np.bincount(np.repeat(np.arange(user_count), counts), values, user_count)

    totals = dict(zip(("orders_before", "revenue_before"), draw_orders(1, 91), strict=True))
    totals |= {"is_control": is_control, "orders": np.zeros(user_count), "revenue": np.zeros(user_count)}
    daily_effect = lift * 0.03 * 20 * np.e * tail_index / (tail_index - 1)
    for day in range(1, day_count + 1):
        orders, revenue = draw_orders(1 + lift * ~is_control, 1)
        totals["orders"] += orders
        totals["revenue"] += revenue
        yield compare_groups(totals | {"day_count": np.full(user_count, day)}, control_share), daily_effect * day


@pytest.mark.parametrize(("user_count", "control_share"), [(1000, 0.1), (100, 0.5)])
def test_nightly_verdicts_without_effect_are_significant_in_at_most_5_percent(user_count, control_share):
    is_significant = [
        any(
            row["verdict"] in ("better", "worse", "invalid")
            for rows, _ in simulate_nightly_results(seed, user_count, control_share, 0)
            for row in rows
        )
        for seed in range(100)
    ]
    assert np.mean(is_significant) <= 0.05


def test_revenue_interval_covers_planted_effect_every_night_in_95_percent():
    is_covered = [
        all(
            rows[0]["difference_low"] <= effect <= rows[0]["difference_high"]
            for rows, effect in simulate_nightly_results(seed, 1000, 0.1, 0.3)
        )
        for seed in range(100)
    ]
    assert np.mean(is_covered) >= 0.95


@pytest.mark.parametrize(("lift", "verdict"), [(0.3, "better"), (-0.3, "worse")])
def test_large_experiment_detects_effect_and_cuped_reduces_variance(lift, verdict):
    *_, (rows, _) = simulate_nightly_results(0, 20_000, 0.5, lift)
    orders = rows[1]
    assert (orders["metric"], orders["verdict"]) == ("orders", verdict)
    assert orders["difference_low"] < lift * 0.03 * np.exp(0.5) * 28 < orders["difference_high"]
    assert orders["variance_reduction"] > 0.4


@pytest.mark.parametrize(
    ("control_count", "treated_count", "verdict"),
    [(300, 700, "invalid"), (0, 20, "too_few_users"), (100, 900, "undecided")],
)
def test_verdict_without_orders_depends_on_group_sizes(control_count, treated_count, verdict):
    is_control = np.arange(control_count + treated_count) < control_count
    totals = dict.fromkeys(("orders", "orders_before", "revenue", "revenue_before"), np.zeros(len(is_control)))
    rows = compare_groups(totals | {"is_control": is_control, "day_count": np.ones(len(is_control))}, 0.1)
    assert [(row["metric"], row["verdict"]) for row in rows] == [("orders", verdict), ("purchase_rate", verdict)]


def test_sample_ratio_p_value_equals_closed_form():
    # Four control users of four: the mixture's likelihood is 1/5.
    assert compute_sample_ratio_p_value(4, 0, 0.1) == pytest.approx(0.1**4 * 5)
