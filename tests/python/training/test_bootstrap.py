import numpy as np
import pytest

from basketry.training.bootstrap import compute_paired_intervals


def generate_hits(user_count, seed):
    """Users differ widely, and two strategies find 30% and 25% of their labels on average."""
    generator = np.random.default_rng(seed)
    labels, hit_rates = 1 + generator.poisson(4, user_count), generator.uniform(0, 2, user_count)
    return generator.binomial(labels[:, None], hit_rates[:, None] * [0.3, 0.25]), labels[:, None]


def test_intervals_have_nominal_coverage():
    covered = []
    for seed in range(300):
        result = compute_paired_intervals(*generate_hits(200, seed), resample_count=200, level=0.9, seed=seed)
        covered.append(
            [
                result.metric.low[0] <= 0.3 <= result.metric.high[0],
                result.difference.low[0, 1] <= 0.05 <= result.difference.high[0, 1],
                result.lift.low[0, 1] <= 0.2 <= result.lift.high[0, 1],
            ]
        )
    assert np.mean(covered, axis=0) == pytest.approx([0.9] * 3, abs=0.04)


def test_intervals_match_standard_error_for_sorted_users():
    hits, labels = generate_hits(205_000, 0)
    differences = hits[:, 0] - hits[:, 1]
    order = np.argsort(differences)
    difference = differences.sum() / labels.sum()
    error = np.linalg.norm(differences - difference * labels[:, 0]) / labels.sum()
    interval = compute_paired_intervals(hits[order], labels[order]).difference
    assert interval.value[0, 1] == pytest.approx(difference)
    assert interval.high[0, 1] - interval.low[0, 1] == pytest.approx(2 * 1.96 * error, rel=0.1)


def test_intervals_are_paired_by_user():
    hits, labels = generate_hits(100, 0)
    result = compute_paired_intervals(hits[:, :1] * [2, 1], labels)
    assert result.metric.high[1] > result.metric.low[1]
    assert (result.lift.low[0, 1], result.lift.high[0, 1]) == pytest.approx((1, 1))
    assert result.difference.low == pytest.approx(-result.difference.high.T)


def test_intervals_depend_only_on_seed():
    first, again, other = (compute_paired_intervals(*generate_hits(100, 0), seed=seed).metric.low for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


def test_metric_weights_parts_after_division():
    hits, labels = [[[1, 1, 0]], [[0, 2, 1]]], [[[1, 2, 4]], [[1, 2, 1]]]
    result = compute_paired_intervals(hits, labels, weights=[0.1, 0.3, 0.6])
    assert result.metric.value == pytest.approx([0.1 * 1 / 2 + 0.3 * 3 / 4 + 0.6 * 1 / 5])


def test_metric_excludes_part_without_labels():
    result = compute_paired_intervals([[[1, 0]], [[0, 0]]], [[[1, 0]], [[1, 0]]], weights=[0.1, 0.9])
    assert result.metric.value == pytest.approx([0.5])


@pytest.mark.filterwarnings("error")
def test_undefined_values_are_nan():
    one_user = compute_paired_intervals([[1, 0]], [[2]])
    assert one_user.difference.value[0, 1] == 0.5
    assert np.isnan([one_user.difference.low[0, 1], one_user.lift.value[0, 1]]).all()
    assert np.isnan(compute_paired_intervals(np.zeros((0, 2)), np.zeros((0, 1))).metric.value).all()
