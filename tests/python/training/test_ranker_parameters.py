"""Hyperparameters and custom classes from a recipe."""

import numpy as np
import pytest

from basketry.errors import UsageError
from basketry.training.rankers import Frame, create_ranker, load_ranker

FEATURES = np.random.default_rng(0).standard_normal((400, 3), np.float32)
FRAME = Frame(FEATURES, FEATURES[:, 0] > 0, np.arange(400) // 10, np.arange(400) // 10)
SOURCE = """class MyRanker:
    def fit(self, features, labels):
        {fit}
    def score(self, features):
        return {score}
"""


def fit_custom_ranker(workspace, fit="pass", score="features[:, 0]"):
    (workspace / "my_ranker.py").write_text(SOURCE.format(fit=fit, score=score))
    ranker = create_ranker("my_ranker.MyRanker", 1, workspace=workspace)
    ranker.fit(FRAME)
    return ranker


def test_parameters_are_parsed_from_text():
    ranker = create_ranker("lightgbm", 1, {"n_estimators": "3", "learning_rate": "1e-1", "extra_trees": "false"})
    ranker.fit(FRAME)
    assert ranker.model.count(b"\nTree=") == 3
    assert b"[learning_rate: 0.1]" in ranker.model
    assert b"[extra_trees: 0]" in ranker.model


@pytest.mark.parametrize(("value", "expected"), [("8, 4", [8, 4]), (["8", 4], [8, 4]), ("8", [8]), ([], [])])
def test_hidden_sizes_set_layer_widths(value, expected, tmp_path):
    ranker = create_ranker("neural_ranker", 1, {"hidden_sizes": value, "epochs": "1"})
    ranker.fit(FRAME)
    ranker.save(tmp_path)
    with np.load(tmp_path / "weights.npz") as arrays:
        assert [len(arrays[name]) for name in arrays if name.startswith("biases")] == [*expected, 1]


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("lightgbm", {"leaves": 3}, 'no parameter "leaves".*num_leaves'),
        ("lightgbm", {"num_leaves": 257}, "integer from 2 to 256"),
        ("lightgbm", {"num_leaves": "2.5"}, "integer from 2 to 256"),
        ("lightgbm", {"boosting": "dart"}, 'no parameter "boosting"'),
        ("lightgbm", {"linear_tree": "true"}, 'no parameter "linear_tree"'),
        ("lightgbm", {"extra_trees": "maybe"}, "true or false"),
        ("xgboost", {"booster": "dart"}, 'no parameter "booster"'),
        ("xgboost", {"max_depth": 0}, "from 1 to 8"),
        ("neural_ranker", {"listwise_share": float("nan")}, "from 0 to 1"),
        ("neural", {"epochs": True}, "an integer"),
        ("sklearn.ensemble.ExtraTreesClassifier", {"trees": 3}, "trees"),
        ("sklearn.ensemble.ExtraTreesClassifier", {"n_estimators": "many"}, "n_estimators"),
        ("sklearn.ensemble.ExtraTreesRegressor", {}, "needs predict_proba"),
        ("sklearn.ensemble.Missing", {}, "import failed.*Missing"),
        ("missing_module.Ranker", {}, "No module named"),
        ("pathlib.Path", {}, "must be a class with fit"),
    ],
)
def test_invalid_configuration_raises_usage_error(name, parameters, message):
    with pytest.raises(UsageError, match=message):
        create_ranker(name, 1, parameters).fit(FRAME)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ({"fit": "1 / 0"}, r"fit failed \(.*my_ranker.py, line 3\): ZeroDivisionError"),
        ({"fit": "1 +"}, r"import failed: SyntaxError.*line 3"),
        ({"score": "features"}, r"expected \d+ scores"),
        ({"score": "features[:, 0] * float('nan')"}, "NaN or infinite"),
        ({"fit": "self.function = lambda: 0"}, "pickling failed"),
    ],
)
def test_custom_class_error_raises_usage_error(code, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        fit_custom_ranker(tmp_path, **code).save(tmp_path / "saved")


def test_saved_custom_ranker_ignores_later_edit(tmp_path):
    fit_custom_ranker(tmp_path).save(tmp_path / "saved")
    edited = fit_custom_ranker(tmp_path, score="features[:, 1]")
    loaded = load_ranker("my_ranker.MyRanker", tmp_path / "saved", 1, tmp_path)
    np.testing.assert_array_equal(edited.score(FEATURES), FEATURES[:, 1])
    np.testing.assert_array_equal(loaded.score(FEATURES), FEATURES[:, 0])


def test_custom_class_cannot_modify_shared_frame(tmp_path):
    fit_custom_ranker(tmp_path, fit="features[:] = 0")
    assert FEATURES.all()
