"""One suite that every ranker passes."""

import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from basketry.errors import RankerMismatchError, UsageError
from basketry.training.rankers import RANKER_NAMES, Frame, create_ranker, fit_in_parallel, load_ranker
from basketry.training.rankers.frame import MAX_GROUP_ROWS
from basketry.training.rankers.scaling import Scaler

SKEWED, SOMETIMES_MISSING, COLUMNS = 0, 1, 6


def generate_frame(rows, seed, group_rows=20):
    """Buying follows the logarithm of one feature and the absence of another. The rest are noise or empty."""
    generator = np.random.default_rng(seed)
    features = generator.normal(size=(rows, COLUMNS)).astype(np.float32)
    is_missing = generator.random(rows) < 0.3
    log_odds = 2.5 * features[:, SKEWED] + 3 * is_missing - 3.5
    features[:, SKEWED] = np.exp(2 * features[:, SKEWED])
    features[is_missing, SOMETIMES_MISSING] = np.nan
    features[:, -2:] = [7, np.nan]
    labels = (generator.logistic(size=rows) < log_odds).astype(np.int8)
    groups = np.arange(rows) // group_rows
    return Frame(features, labels, groups, groups // 2)


TRAIN, VALIDATION, TEST = generate_frame(3000, 1), generate_frame(1000, 2), generate_frame(1000, 3)


WORKSPACE = Path(__file__).parent / "ranker_workspace"
CUSTOM_PARAMETERS = {
    "sklearn.ensemble.RandomForestClassifier": {"n_estimators": "5", "min_samples_leaf": "20", "max_features": "1.0"},
    "sklearn.linear_model.SGDClassifier": {"loss": "log_loss", "alpha": "1e-2"},
    "my_ranker.MyRanker": {"ridge": "0.5"},
}


def fit_ranker(name, train, validation=None, seed=0):
    is_boosting = name.startswith(("lightgbm", "xgboost", "catboost"))
    parameters = {"n_estimators": 60, "learning_rate": 0.2} if is_boosting else CUSTOM_PARAMETERS.get(name)
    ranker = create_ranker(name, 1, parameters, seed, WORKSPACE)
    ranker.fit(train, validation)
    return ranker


@pytest.fixture(scope="module", params=[*RANKER_NAMES, *CUSTOM_PARAMETERS])
def name(request):
    if request.param.startswith("catboost") and find_spec("catboost") is None:
        pytest.skip("needs the catboost extra")
    return request.param


@pytest.fixture(scope="module")
def ranker(name):
    return fit_ranker(name, TRAIN, VALIDATION)


def test_ranker_learns_planted_pattern(ranker):
    scores = ranker.score(TEST.features)
    assert scores.dtype == np.float32
    assert roc_auc_score(TEST.labels, scores) > 0.88
    assert set(np.argsort(ranker.get_importances())[-2:]) == {SKEWED, SOMETIMES_MISSING}
    assert ranker.get_importances().sum() == pytest.approx(1)


def test_contributions_reflect_missing_values(ranker):
    is_missing = np.isnan(TEST.features[:, SOMETIMES_MISSING])
    effects = ranker.compute_contributions(TEST.features)[:, SOMETIMES_MISSING]
    assert effects[is_missing].mean() > max(effects[~is_missing].mean(), 0)


@pytest.mark.parametrize("classifier", ["lightgbm", "xgboost", "logistic", "neural", "stack"])
def test_classifier_scores_are_log_odds(classifier):
    probabilities = 1 / (1 + np.exp(-fit_ranker(classifier, TRAIN, VALIDATION).score(TEST.features)))
    assert probabilities.mean() == pytest.approx(TEST.labels.mean(), abs=0.03)


def test_contributions_sum_to_score_minus_baseline(ranker):
    baselines = ranker.score(TEST.features) - ranker.compute_contributions(TEST.features).sum(axis=1)
    assert baselines.std() < 1e-4


def test_score_is_independent_of_memory_order_and_batch_size(ranker):
    scores = ranker.score(TEST.features)
    np.testing.assert_allclose(ranker.score(np.asfortranarray(TEST.features)), scores, atol=1e-5)
    np.testing.assert_allclose(ranker.score(TEST.features[:1]), scores[:1], atol=1e-5)
    assert ranker.score(TEST.features[:0]).shape == (0,)


def test_score_is_bit_identical_in_any_batch(ranker):
    if ranker.name in CUSTOM_PARAMETERS:
        pytest.skip("a custom class controls its own rounding")
    order = np.random.default_rng(0).permutation(len(TRAIN))
    batches = [ranker.score(TRAIN.features[rows]) for rows in np.split(order, [1, 4, 11, 300])]
    np.testing.assert_array_equal(np.concatenate(batches), ranker.score(TRAIN.features)[order])


def test_seed_changes_stochastic_rankers(ranker):
    is_unchanged = np.array_equal(
        fit_ranker(ranker.name, TRAIN, VALIDATION, 1).score(TEST.features), ranker.score(TEST.features)
    )
    assert is_unchanged == (ranker.name == "logistic")


def test_fit_in_parallel_matches_serial_fit():
    rankers = [create_ranker(name, 1) for name in ("neural", "neural_ranker")]
    fit_in_parallel([(ranker, TRAIN, None) for ranker in rankers], 2)
    for ranker in rankers:
        np.testing.assert_array_equal(ranker.score(TEST.features), fit_ranker(ranker.name, TRAIN).score(TEST.features))


def test_fit_is_deterministic(ranker):
    refitted = fit_ranker(ranker.name, TRAIN, VALIDATION)
    np.testing.assert_array_equal(refitted.score(TEST.features), ranker.score(TEST.features))
    assert TRAIN.features.flags.writeable


def test_ranker_round_trips_through_save(ranker, tmp_path):
    ranker.save(tmp_path)
    loaded = load_ranker(ranker.name, tmp_path, thread_count=2)
    np.testing.assert_array_equal(loaded.score(TEST.features), ranker.score(TEST.features))
    np.testing.assert_allclose(
        loaded.compute_contributions(TEST.features[:9]), ranker.compute_contributions(TEST.features[:9])
    )
    np.testing.assert_array_equal(loaded.get_importances(), ranker.get_importances())
    assert any(tmp_path.rglob("*.pickle")) == (ranker.name in CUSTOM_PARAMETERS)


def test_refit_uses_saved_rounds_and_parameters(ranker, tmp_path):
    ranker.save(tmp_path)
    refitted = load_ranker(ranker.name, tmp_path, thread_count=1)
    refitted.fit(TRAIN, None)
    np.testing.assert_allclose(refitted.score(TEST.features), ranker.score(TEST.features), atol=1e-5)


def test_ranker_clips_infinities_in_small_frame(name):
    tiny = generate_frame(200, 4)
    tiny.features[:2, 2] = [np.inf, -np.inf]
    tiny.features[2, 3] = np.inf
    ranker = fit_ranker(name, tiny, replace(VALIDATION, labels=np.zeros(len(VALIDATION))))
    assert np.isfinite(ranker.score(tiny.features)).all()
    clipped = tiny.features[:3].clip(-1e30, 1e30)
    np.testing.assert_array_equal(ranker.score(tiny.features[:3]), ranker.score(clipped))
    np.testing.assert_array_equal(
        ranker.compute_contributions(tiny.features[:3]), ranker.compute_contributions(clipped)
    )
    assert roc_auc_score(TEST.labels, ranker.score(TEST.features)) > 0.7


@pytest.mark.parametrize(
    "frame",
    [
        TRAIN.select_rows(TRAIN.labels == 0),
        TRAIN.select_rows(TRAIN.labels == 1),
        TRAIN.select_rows(TRAIN.labels == 2),
        replace(TRAIN, features=np.ones_like(TRAIN.features)),
    ],
    ids=["no positives", "no negatives", "no rows", "constant features"],
)
def test_score_is_constant_after_degenerate_frame(name, frame, tmp_path):
    fit_ranker(name, frame, VALIDATION).save(tmp_path)
    scores = load_ranker(name, tmp_path, thread_count=1).score(TEST.features)
    assert np.isfinite(scores).all()
    assert np.ptp(scores) == 0


def test_score_is_finite_after_two_rows(name):
    pair = replace(generate_frame(2, 5), labels=np.array([0, 1]))
    ranker = fit_ranker(name, pair, pair)
    assert np.isfinite(ranker.score(TEST.features)).all()
    assert np.isfinite(ranker.compute_contributions(TEST.features[:3])).all()


def test_score_rejects_wrong_feature_count(ranker):
    with pytest.raises(RankerMismatchError, match="trained on 6 features, and was given 5"):
        ranker.score(TEST.features[:, :5])


def test_load_ranker_rejects_damaged_files(ranker, tmp_path):
    ranker.save(tmp_path)
    for path in tmp_path.glob("*.*"):
        if path.name != "ranker.json":
            path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(RankerMismatchError, match="basketry train"):
        load_ranker(ranker.name, tmp_path, thread_count=1)


def test_ranking_groups_hold_both_labels_within_size_limit():
    frame = generate_frame(MAX_GROUP_ROWS + 2000, 6, group_rows=MAX_GROUP_ROWS + 1000)
    frame.labels[frame.groups == 1] = 0
    ranking_frame = frame.select_ranking_groups(seed=0)
    assert ranking_frame.get_group_sizes().tolist() == [MAX_GROUP_ROWS, 1000]
    assert ranking_frame.labels.sum() == frame.labels.sum()
    assert roc_auc_score(TEST.labels, fit_ranker("lightgbm_lambdarank", frame, VALIDATION).score(TEST.features)) > 0.7


def test_scaler_matches_standardised_arcsinh():
    features = np.vstack([TEST.features, np.full((3, COLUMNS), [[np.inf], [-1e30], [0]], np.float32)])
    scaler = Scaler.fit(TRAIN.features)
    with np.errstate(invalid="ignore"):
        expected = (np.arcsinh(features.astype(float) / scaler.units) - scaler.means) / scaler.deviations
    flags = np.isnan(features[:, [SOMETIMES_MISSING]]) - np.isnan(TRAIN.features[:, SOMETIMES_MISSING]).mean()
    np.testing.assert_allclose(
        scaler.transform(features), np.hstack([np.nan_to_num(expected.clip(-6, 6)), flags]), atol=1e-5
    )


def test_early_stopping_ignores_row_order():
    positives_first = VALIDATION.select_rows(np.lexsort((-VALIDATION.labels, VALIDATION.groups)))
    assert fit_ranker("lightgbm_lambdarank", TRAIN, positives_first).rounds > 5


def test_create_ranker_rejects_unknown_name():
    with pytest.raises(UsageError, match=r'"forest".*lightgbm'):
        create_ranker("forest", thread_count=1)


def test_create_ranker_explains_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "catboost", None)
    with pytest.raises(UsageError, match=r'pip install "\.\[catboost\]"'):
        create_ranker("catboost_ranker", thread_count=1)


def test_saved_ranker_imports_no_training_library(tmp_path):
    fit_ranker("stack", TRAIN, VALIDATION).save(tmp_path)
    script = (
        "import pathlib, sys, numpy; from basketry.training.rankers import load_ranker;"
        f"ranker = load_ranker('stack', pathlib.Path(sys.argv[1]), 1);"
        f"features = numpy.ones((3, {COLUMNS}), 'float32');"
        "ranker.score(features); ranker.compute_contributions(features);"
        "print({'lightgbm', 'xgboost', 'sklearn', 'pandas', 'scipy.linalg'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True)
    assert result.stdout.strip() == "set()"
