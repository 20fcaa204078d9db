"""The compiled evaluator gives the libraries' own scores."""

import lightgbm
import numpy as np
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st

from basketry.training.rankers import Frame, create_ranker
from basketry.training.rankers.base import MAX_FEATURE_VALUE
from basketry.training.rankers.lightgbm import compile_forest as compile_lightgbm
from basketry.training.rankers.trees import Forest, Tree
from basketry.training.rankers.xgboost import compile_forest as compile_xgboost

LARGEST = np.finfo(np.float32).max
EDGES = np.array([np.nan, 0.0, -0.0, 1e-35, -1e-35, 1e-40, -1e-40, LARGEST, -LARGEST, np.inf, -np.inf], np.float32)


def generate_training_rows(rows=3000):
    """A measurement, a count around zero, and two features whose absence says opposite things."""
    generator = np.random.default_rng(0)
    features = generator.normal(size=(rows, 4)).astype(np.float32)
    features[:, 1] = features[:, 1].round()
    is_missing = generator.random((rows, 2)) < 0.3
    log_odds = np.sin(3 * features[:, 0]) + features[:, 1:].sum(axis=1) + is_missing @ [2, -2]
    features[:, 2:][is_missing] = np.nan
    return features, (generator.logistic(size=rows) < log_odds).astype(np.float32)


def generate_boundary_rows(forest, rows=3000):
    """Each feature's thresholds, the floats on either side of them, and the edges of the number line."""
    generator = np.random.default_rng(1)
    features = generator.choice(EDGES, (rows, 4))
    threshold_features = np.repeat(forest.binned_features, np.diff(forest.threshold_offsets))
    for feature in np.unique(threshold_features):
        thresholds = forest.thresholds[(threshold_features == feature) & (np.abs(forest.thresholds) < LARGEST)]
        values = np.concatenate([thresholds, np.nextafter(thresholds, -LARGEST), np.nextafter(thresholds, LARGEST)])
        features[:, feature] = np.where(
            generator.random(rows) < 0.8, generator.choice(values, rows), features[:, feature]
        )
    return np.vstack([features, generate_training_rows()[0]])


def train_lightgbm(parameters, rounds=30, categorical="auto"):
    features, labels = generate_training_rows()
    if categorical != "auto":
        features[:, 1] = np.abs(features[:, 1] + 4)
    rows = lightgbm.Dataset(features, labels, group=[30] * 100, categorical_feature=categorical)
    return lightgbm.train({"objective": "binary", "num_threads": 1, "verbosity": -1} | parameters, rows, rounds)


def train_xgboost(parameters, rounds=30, **matrix_options):
    features, labels = generate_training_rows()
    if matrix_options:
        features[:, 1] = np.abs(features[:, 1] + 4)
    rows = xgboost.DMatrix(features, labels, group=[30] * 100, nthread=1, **matrix_options)
    return xgboost.train({"objective": "binary:logistic", "nthread": 1, "eta": 0.1} | parameters, rows, rounds)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"objective": "lambdarank"},
        {"use_missing": False},
        {"num_leaves": 256, "min_data_in_leaf": 1, "max_bin": 2000, "min_data_in_bin": 1},
        {"min_data_in_leaf": 5000},
    ],
    ids=["binary", "lambdarank", "missing as zero", "many leaves and thresholds", "no split"],
)
def test_forest_matches_lightgbm(parameters):
    booster = train_lightgbm(parameters)
    forest = compile_lightgbm(booster.model_to_string())
    features = generate_boundary_rows(forest)
    expected = booster.predict(features, raw_score=True, num_threads=1)
    np.testing.assert_allclose(forest.score(features), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"objective": "rank:ndcg"},
        {"base_score": 0.1},
        {"max_depth": 8, "max_bin": 2000, "min_child_weight": 0},
        {"tree_method": "exact", "gamma": 3},
        {"gamma": 1e9},
    ],
    ids=["binary", "lambdarank", "intercept", "many leaves and thresholds", "pruned", "no split"],
)
def test_forest_matches_xgboost(parameters):
    booster = train_xgboost(parameters)
    forest = compile_xgboost(bytes(booster.save_raw("json")))
    features = generate_boundary_rows(forest)
    expected = booster.inplace_predict(features, predict_type="margin")
    np.testing.assert_allclose(forest.score(features), expected, rtol=0, atol=1e-5)


def test_forest_is_independent_of_layout_threads_and_saving(tmp_path):
    forest = compile_lightgbm(train_lightgbm({}).model_to_string())
    features = generate_boundary_rows(forest, rows=40_001)
    expected = forest.score(features)
    forest.save(tmp_path / "forest.npz")
    loaded = Forest.load(tmp_path / "forest.npz")
    np.testing.assert_array_equal(loaded.score(np.asfortranarray(features), thread_count=3), expected)
    for rows in (0, 1, 319, 320, 321):
        np.testing.assert_array_equal(loaded.score(features[7 : 7 + rows]), expected[7 : 7 + rows])


VALUES = [-np.inf, -1.0, 0.0, 0.5, 2.0, np.inf]
SPLITS = st.tuples(st.integers(0, 2), st.sampled_from(VALUES), st.booleans())
NESTED_TREES = st.recursive(st.integers(-9, 9), lambda child: st.tuples(SPLITS, child, child), max_leaves=20)


def traverse_tree(node, row):
    while isinstance(node, tuple):
        (feature, threshold, missing_goes_right), left, right = node
        goes_right = missing_goes_right if np.isnan(row[feature]) else row[feature] > threshold
        node = right if goes_right else left
    return node


def build_tree(root):
    queue, nodes = [root], []
    for node in queue:
        if isinstance(node, tuple):
            nodes.append((len(queue), len(queue) + 1, *node[0], 0, 0))
            queue += node[1:]
        else:
            nodes.append((-1, -1, 0, 0.0, False, node, 1))
    return Tree(*zip(*nodes, strict=True))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(NESTED_TREES, max_size=6))
def test_forest_matches_tree_traversal(roots):
    features = np.random.default_rng(0).choice([*VALUES, np.nan], (100, 3)).astype(np.float32)
    scores = Forest.from_trees([build_tree(root) for root in roots], intercept=0.5).score(features)
    assert scores.tolist() == [0.5 + sum(traverse_tree(root, row) for root in roots) for row in features]


@pytest.mark.parametrize("name", ["lightgbm", "lightgbm_lambdarank", "xgboost", "xgboost_lambdarank"])
def test_ranker_matches_library_with_infinite_features(name):
    features, labels = generate_training_rows()
    features[(labels == 1) & (np.arange(len(labels)) % 3 == 0), 2] = np.inf
    features[(labels == 0) & (np.arange(len(labels)) % 3 == 0), 3] = -np.inf
    groups = np.arange(len(labels)) // 30
    ranker = create_ranker(name, 1, {"n_estimators": 30})
    ranker.fit(Frame(features, labels, groups, groups))
    features = generate_boundary_rows(ranker.forest, 500)
    clipped = features.clip(-MAX_FEATURE_VALUE, MAX_FEATURE_VALUE)
    if name.startswith("lightgbm"):
        expected = lightgbm.Booster(model_str=ranker.model.decode()).predict(clipped, raw_score=True, num_threads=1)
    else:
        booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(ranker.model))
        expected = booster.inplace_predict(clipped, predict_type="margin")
        contributions = booster.predict(xgboost.DMatrix(clipped[:99]), pred_contribs=True, approx_contribs=True)
        np.testing.assert_allclose(ranker.compute_contributions(features[:99]), contributions[:, :-1], atol=1e-4)
    np.testing.assert_allclose(ranker.score(features), expected, rtol=0, atol=1e-5)
    assert np.ptp(expected[:99] - ranker.compute_contributions(features[:99]).sum(axis=1)) < 1e-4


def test_compile_forest_rejects_categorical_splits():
    with pytest.raises(ValueError, match="categorical"):
        compile_lightgbm(train_lightgbm({}, 3, categorical=[1]).model_to_string())
    booster = train_xgboost({}, 3, feature_types=["q", "c", "q", "q"], enable_categorical=True)
    with pytest.raises(ValueError, match="categorical"):
        compile_xgboost(bytes(booster.save_raw("json")))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"zero_as_missing": True}, "zeros as missing"),
        ({"linear_tree": True}, "linear leaves"),
        ({"objective": "multiclass", "num_class": 2}, "one output"),
        ({"num_leaves": 300, "min_data_in_leaf": 1}, "256 leaves"),
    ],
)
def test_compile_forest_rejects_unsupported_models(parameters, message):
    with pytest.raises(ValueError, match=message):
        compile_lightgbm(train_lightgbm(parameters, 3).model_to_string())


def test_forest_rejects_too_few_columns():
    with pytest.raises(ValueError, match="more features than the 2 given"):
        compile_lightgbm(train_lightgbm({}, 3).model_to_string()).score(np.zeros((5, 2), np.float32))
