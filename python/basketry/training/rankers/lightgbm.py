"""LightGBM, as a classifier and with LambdaRank."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from basketry.training.rankers.boosting import TreeRanker
from basketry.training.rankers.frame import Floats, Frame
from basketry.training.rankers.parameters import Parameter
from basketry.training.rankers.trees import MAX_LEAVES, Forest, Tree

# Only parameters whose models the tree evaluator scores exactly.
_SCHEMA = {
    "n_estimators": Parameter(110, 1),
    "early_stopping_rounds": Parameter(15, 1),
    "learning_rate": Parameter(0.14, 1e-6, 1),
    "num_leaves": Parameter(24, 2, MAX_LEAVES),
    "max_depth": Parameter(-1, -1),
    "min_data_in_leaf": Parameter(100, 1),
    "min_sum_hessian_in_leaf": Parameter(1e-3),
    "min_gain_to_split": Parameter(0.0),
    "lambda_l1": Parameter(0.0),
    "lambda_l2": Parameter(10.0),
    "path_smooth": Parameter(0.0),
    "feature_fraction": Parameter(0.2, 0.001, 1),
    "feature_fraction_bynode": Parameter(1.0, 0.001, 1),
    "bagging_fraction": Parameter(1.0, 0.01, 1),
    "bagging_freq": Parameter(1),
    "max_bin": Parameter(63, 2, 65_535),
    "extra_trees": Parameter(False),
}
_FIXED_PARAMETERS = {"bin_construct_sample_cnt": 50_000, "force_col_wise": True, "deterministic": True, "verbosity": -1}

# LightGBM reads any value this close to zero as zero.
_ZERO = np.float32(1e-35)
# The bits of a split's `decision_type`.
_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8


class LightGBMClassifier(TreeRanker):
    name = "lightgbm"
    model_file = "model.txt"
    # Random thresholds make the classifier smoother, and less like the ranker that it is blended with.
    schema: ClassVar = _SCHEMA | {"extra_trees": Parameter(True), "num_leaves": Parameter(32, 2, MAX_LEAVES)}
    objective: ClassVar[dict[str, Any]] = {"objective": "binary", "metric": "binary_logloss"}

    def _fit(self, train: Frame, validation: Frame | None) -> NDArray[Any]:
        import lightgbm

        parameters, round_count, early_stopping_rounds = self._plan_training(validation)
        parameters |= _FIXED_PARAMETERS | self.objective | {"num_threads": self.thread_count, "seed": self.seed}
        if "min_data_in_leaf" not in self.parameters:
            # A small frame must still be able to split.
            parameters["min_data_in_leaf"] = min(parameters["min_data_in_leaf"], 1 + len(train) // 40)

        def create_dataset(frame: Frame, reference: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
            sizes = frame.get_group_sizes() if self.has_ranking_objective else None
            return lightgbm.Dataset(frame.features, frame.labels.astype(np.float32), group=sizes, reference=reference)

        train_dataset = create_dataset(train)
        # A round whose sampled features offer no split adds no tree, so rounds and trees are counted apart.
        tree_counts: list[int] = []
        if validation is None:
            booster = lightgbm.train(parameters, train_dataset, round_count)
        else:
            callback = lightgbm.early_stopping(early_stopping_rounds, verbose=False)
            booster = lightgbm.train(
                parameters,
                train_dataset,
                round_count,
                [create_dataset(validation, train_dataset)],
                callbacks=[lambda state: tree_counts.append(state.model.current_iteration()), callback],
            )
            self.rounds = booster.best_iteration
        text = booster.model_to_string(tree_counts[booster.best_iteration - 1] if tree_counts else None)
        self.model, self.forest = text.encode(), compile_forest(text)
        return booster.feature_importance("gain")

    def _parse_trees(self) -> list[Tree]:
        return _parse_model(self.model.decode())


class LightGBMLambdaRank(LightGBMClassifier):
    name = "lightgbm_lambdarank"
    has_ranking_objective = True
    schema: ClassVar = _SCHEMA | {"lambdarank_truncation_level": Parameter(20, 1)}
    objective: ClassVar[dict[str, Any]] = {"objective": "lambdarank", "metric": "ndcg", "eval_at": [20]}


def compile_forest(model: str) -> Forest:
    """Compile a model from LightGBM's text format."""
    return Forest.from_trees(_parse_model(model))


def _parse_model(model: str) -> list[Tree]:
    header, *trees = model.partition("\nend of trees")[0].split("\nTree=")
    if "\nnum_tree_per_iteration=1\n" not in header or "\naverage_output" in header:
        raise ValueError("The tree evaluator takes only boosted models with one output.")
    return [_parse_tree(tree) for tree in trees]


def _parse_tree(text: str) -> Tree:
    fields = dict(line.split("=") for line in text.splitlines() if "=" in line)

    def parse_array(name: str, dtype: type = np.int64) -> NDArray[Any]:
        return np.array(fields[name].split(), dtype)

    decision_types, leaves = parse_array("decision_type"), parse_array("leaf_value", np.float64)
    if (decision_types & (_CATEGORICAL | _ZERO_IS_MISSING)).any() or fields["is_linear"] != "0":
        raise ValueError("The tree evaluator takes no categorical splits, zeros as missing values, or linear leaves.")
    thresholds = _round_thresholds(parse_array("threshold", np.float64))
    # Where training saw no NaN, LightGBM reads one as zero.
    missing_goes_right = np.where(decision_types & _NAN_IS_MISSING, decision_types & _DEFAULT_LEFT == 0, thresholds < 0)

    def to_node_indices(children: NDArray[Any]) -> NDArray[Any]:
        return np.where(children < 0, len(decision_types) + ~children, children)

    def pad_for_leaves(by_split: NDArray[Any]) -> list[Any]:
        return [*by_split.tolist(), *[-1] * len(leaves)]

    return Tree(
        left=pad_for_leaves(to_node_indices(parse_array("left_child"))),
        right=pad_for_leaves(to_node_indices(parse_array("right_child"))),
        feature=pad_for_leaves(parse_array("split_feature")),
        threshold=pad_for_leaves(thresholds),
        missing_goes_right=pad_for_leaves(missing_goes_right),
        value=[0.0] * len(decision_types) + leaves.tolist(),
        weight=[0.0] * len(decision_types) + parse_array("leaf_count", np.float64).tolist(),
    )


def _round_thresholds(thresholds: NDArray[np.float64]) -> Floats:
    """For each threshold, the largest float32 that LightGBM sends left."""
    lowest = np.float32(-np.inf)
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
        below = np.where(nearest > thresholds, np.nextafter(nearest, lowest), nearest)
    around_zero = np.where(thresholds < 0, np.nextafter(-_ZERO, lowest), _ZERO)
    return np.where(np.abs(thresholds) <= _ZERO, around_zero, below)
