import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from basketry.training.calibration import Calibrator


def generate_outcomes(rows):
    generator = np.random.default_rng(0)
    log_odds = generator.normal(-3, 1.5, rows)
    return log_odds, generator.logistic(size=rows) < log_odds


def test_calibrator_weights_undo_negative_sampling():
    log_odds, labels = generate_outcomes(200_000)
    kept = labels | (np.arange(len(labels)) % 10 == 0)
    scores = log_odds + np.log(10)
    calibrator = Calibrator.fit(scores[kept], labels[kept], np.where(labels[kept], 1, 10))
    assert np.abs(calibrator.to_probabilities(scores) - expit(log_odds)).mean() < 0.004


@pytest.mark.parametrize(
    "distort", [lambda x: 1000 + x / 500, lambda x: 300 * x, lambda x: np.exp(x / 3)], ids=["narrow", "wide", "bent"]
)
def test_calibrator_fits_scores_on_any_scale(distort):
    log_odds, labels = generate_outcomes(100_000)
    probabilities = Calibrator.fit(distort(log_odds), labels).to_probabilities(distort(log_odds))
    assert np.abs(probabilities - expit(log_odds)).mean() < 0.004
    assert probabilities.mean() == pytest.approx(labels.mean(), rel=0.01)


def test_calibrator_fits_soft_labels():
    log_odds, _ = generate_outcomes(50_000)
    scores = np.exp(log_odds / 3)
    probabilities = Calibrator.fit(scores, expit(log_odds)).to_probabilities(scores)
    assert np.abs(probabilities - expit(log_odds)).mean() < 0.002


def test_calibrator_is_linear_with_few_labels():
    log_odds, labels = generate_outcomes(1000)
    calibrator = Calibrator.fit(log_odds, labels)
    assert len(calibrator.knots) == 2
    assert np.abs(calibrator.to_probabilities(log_odds) - expit(log_odds)).mean() < 0.02


def test_calibrator_gives_small_probabilities_without_positives():
    log_odds, _ = generate_outcomes(1000)
    probabilities = Calibrator.fit(log_odds, np.zeros(1000)).to_probabilities(log_odds)
    assert 0 < probabilities.min() < probabilities.max() < 0.01


def test_calibrator_gives_base_rate_for_equal_scores():
    _, labels = generate_outcomes(20_000)
    assert Calibrator.fit(np.full(20_000, 0.1), labels).to_probabilities([0.1]) == pytest.approx(
        labels.mean(), rel=0.01
    )


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(-5, 5), st.booleans(), st.floats(1, 50)), max_size=30))
def test_calibrator_is_monotonic(rows):
    calibrator = Calibrator.fit(*np.reshape(rows, (-1, 3)).T)
    assert (np.diff(calibrator.log_odds) > 0).all()
    probabilities = calibrator.to_probabilities([-1e30, *range(-6, 7), 1e30])
    assert 0 <= probabilities[0] < probabilities[-1] <= 1
    assert (np.diff(probabilities) >= 0).all()


def test_calibrator_round_trips_through_json():
    calibrator = Calibrator.fit(*generate_outcomes(20_000))
    assert Calibrator(**json.loads(json.dumps(asdict(calibrator)))) == calibrator


@pytest.mark.parametrize("arguments", [([np.nan], [1]), ([1, 2], [1]), ([1], [1], [0]), ([1], [2]), ([1], [np.nan])])
def test_calibrator_rejects_invalid_arguments(arguments):
    with pytest.raises(ValueError, match="must"):
        Calibrator.fit(*arguments)


def test_calibrator_interpolates_and_extrapolates_linearly():
    calibrator = Calibrator([0.0, 1.0, 3.0], [-2.0, 0.0, 1.0])
    scores = [-100, 0, 0.5, 1, 2, 3, 100, 101]
    np.testing.assert_allclose(calibrator.to_log_odds(scores), [-202, -2, -1, 0, 0.5, 1, 49.5, 50])


@pytest.mark.parametrize("floor", [0.001, 0.1, 0.6])
def test_floor_raises_only_lower_probabilities(floor):
    calibrator, scores = Calibrator([0.0, 1.0, 3.0], [-4.0, -1.0, 1.0]), np.linspace(-20, 20, 401)
    expected = np.maximum(calibrator.to_probabilities(scores), floor)
    assert calibrator.with_floor(floor).to_probabilities(scores) == pytest.approx(expected)
