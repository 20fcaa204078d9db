"""XGBoost, as a classifier and with LambdaRank."""

import json
import math
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from basketry.training.rankers.boosting import TreeRanker
from basketry.training.rankers.frame import Frame
from basketry.training.rankers.parameters import Parameter
from basketry.training.rankers.trees import Forest, Tree

# Only parameters whose models the tree evaluator scores exactly. A depth of 8 gives its maximum of 256 leaves.
_SCHEMA = {
    "n_estimators": Parameter(200, 1),
    "early_stopping_rounds": Parameter(30, 1),
    "learning_rate": Parameter(0.1, 1e-6, 1),
    "max_depth": Parameter(5, 1, 8),
    "min_child_weight": Parameter(5.0),
    "gamma": Parameter(0.0),
    "reg_alpha": Parameter(0.0),
    "reg_lambda": Parameter(10.0),
    "subsample": Parameter(1.0, 0.01, 1),
    "colsample_bytree": Parameter(0.25, 0.001, 1),
    "colsample_bynode": Parameter(1.0, 0.001, 1),
    "max_bin": Parameter(64, 2, 65_535),
}


class XGBoostClassifier(TreeRanker):
    name = "xgboost"
    model_file = "model.json"
    schema: ClassVar = _SCHEMA
    objective: ClassVar[dict[str, Any]] = {"objective": "binary:logistic", "eval_metric": "logloss"}

    def _fit(self, train: Frame, validation: Frame | None) -> NDArray[Any]:
        import xgboost

        parameters, round_count, early_stopping_rounds = self._plan_training(validation)
        parameters |= self.objective | {
            "tree_method": "hist",
            "verbosity": 0,
            "nthread": self.thread_count,
            "seed": self.seed,
        }
        if "min_child_weight" not in self.parameters:
            # A small frame must still be able to split.
            parameters["min_child_weight"] = min(parameters["min_child_weight"], np.count_nonzero(train.labels) / 100)

        def create_matrix(frame: Frame, reference: xgboost.DMatrix | None = None) -> xgboost.DMatrix:
            return xgboost.QuantileDMatrix(
                frame.features,
                frame.labels.astype(np.float32),
                qid=frame.groups if self.has_ranking_objective else None,
                ref=reference,
                max_bin=parameters["max_bin"],
                nthread=self.thread_count,
            )

        train_matrix = create_matrix(train)
        if validation is None:
            booster = xgboost.train(parameters, train_matrix, round_count)
        else:
            evaluation_sets = [(create_matrix(validation, train_matrix), "validation")]
            booster = xgboost.train(
                parameters,
                train_matrix,
                round_count,
                evals=evaluation_sets,
                early_stopping_rounds=early_stopping_rounds,
                verbose_eval=False,
            )
            self.rounds = booster.best_iteration + 1
            booster = booster[: self.rounds]
        self.model = bytes(booster.save_raw("json"))
        self.forest = compile_forest(self.model)
        gains = booster.get_score(importance_type="total_gain")
        return np.array([gains.get(f"f{column}", 0.0) for column in range(train.features.shape[1])])

    def _parse_trees(self) -> list[Tree]:
        return [_parse_tree(tree) for tree in json.loads(self.model)["learner"]["gradient_booster"]["model"]["trees"]]


class XGBoostLambdaRank(XGBoostClassifier):
    name = "xgboost_lambdarank"
    has_ranking_objective = True
    objective: ClassVar[dict[str, Any]] = {
        "objective": "rank:ndcg",
        "lambdarank_pair_method": "topk",
        "lambdarank_num_pair_per_sample": 20,
        "eval_metric": "ndcg@20",
    }


def compile_forest(model: bytes) -> Forest:
    """Compile a model from XGBoost's JSON format."""
    learner = json.loads(model)["learner"]
    objective, booster = learner["objective"]["name"], learner["gradient_booster"]
    if objective not in ("binary:logistic", "rank:ndcg") or booster["name"] != "gbtree":
        raise ValueError(f"The tree evaluator doesn't take {booster['name']} models with the objective {objective}.")
    intercept = float(learner["learner_model_param"]["base_score"].strip("[]"))
    if objective == "binary:logistic":
        intercept = math.log(intercept / (1 - intercept))
    return Forest.from_trees([_parse_tree(tree) for tree in booster["model"]["trees"]], intercept)


def _parse_tree(tree: dict[str, Any]) -> Tree:
    if any(tree["split_type"]):
        raise ValueError("The tree evaluator takes no categorical splits.")
    # A split's condition is the smallest value that goes right, and a leaf's is its value.
    conditions = np.array(tree["split_conditions"], np.float32)
    return Tree(
        left=tree["left_children"],
        right=tree["right_children"],
        feature=tree["split_indices"],
        threshold=np.nextafter(conditions, np.float32(-np.inf)).tolist(),
        missing_goes_right=[not goes_left for goes_left in tree["default_left"]],
        value=conditions.tolist(),
        weight=tree["sum_hessian"],
    )
