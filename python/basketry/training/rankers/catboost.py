"""CatBoost, as a classifier and as a ranker. Its symmetric trees are quick in its own evaluator."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from basketry.errors import UsageError
from basketry.training.rankers.boosting import BoostingRanker
from basketry.training.rankers.frame import Floats, Frame
from basketry.training.rankers.parameters import Parameter

_SCHEMA = {
    "n_estimators": Parameter(500, 1),
    "early_stopping_rounds": Parameter(30, 1),
    "learning_rate": Parameter(0.12, 1e-6, 1),
    "depth": Parameter(6, 1, 16),
    "l2_leaf_reg": Parameter(10.0),
    "random_strength": Parameter(1.0),
    "rsm": Parameter(0.4, 0.001, 1),
    "border_count": Parameter(63, 1, 65_535),
}
_FIXED_PARAMETERS = {
    "boosting_type": "Plain",
    "leaf_estimation_iterations": 1,
    "allow_writing_files": False,
    "logging_level": "Silent",
}
_MODEL_FILE = "model.cbm"


class CatBoostClassifier(BoostingRanker):
    name = "catboost"
    schema: ClassVar = _SCHEMA
    default_rounds = 200
    objective: ClassVar[dict[str, Any]] = {"loss_function": "Logloss", "boost_from_average": True}

    def __init__(self, thread_count: int = 1, seed: int = 0) -> None:
        if find_spec("catboost") is None:
            raise UsageError(
                f"The {self.name} ranker needs CatBoost, which is not installed. "
                'Run pip install ".[catboost]" in Basketry\'s directory, or choose another ranker in basketry.yml.'
            )
        super().__init__(thread_count, seed)

    def _fit(self, train: Frame, validation: Frame | None) -> NDArray[Any]:
        import catboost

        def create_pool(frame: Frame) -> Any:
            groups = frame.groups if self.has_ranking_objective else None
            labels = frame.labels.astype(np.float32)
            # CatBoost marks the array that it is given as read-only, so it gets a view of its own.
            return catboost.Pool(frame.features.view(), labels, group_id=groups, thread_count=self.thread_count)

        parameters, round_count, early_stopping_rounds = self._plan_training(validation)
        parameters |= {"iterations": round_count, "thread_count": self.thread_count, "random_seed": self.seed}
        self._model = catboost.CatBoost(parameters | _FIXED_PARAMETERS | self.objective)
        if validation is None:
            self._model.fit(create_pool(train))
        else:
            self._model.fit(
                create_pool(train),
                eval_set=create_pool(validation),
                early_stopping_rounds=early_stopping_rounds,
                use_best_model=True,
            )
            self.rounds = int(self._model.tree_count_)
        sample_pool = create_pool(train.sample_rows(20_000, self.seed)) if self.has_ranking_objective else None
        return np.asarray(np.nan_to_num(self._model.get_feature_importance(sample_pool, type="PredictionValuesChange")))

    def _score(self, features: Floats) -> NDArray[Any]:
        return np.asarray(self._model.predict(features.view(), "RawFormulaVal", thread_count=self.thread_count))

    def _compute_contributions(self, features: Floats) -> NDArray[Any]:
        import catboost

        rows = catboost.Pool(features.view(), thread_count=self.thread_count)
        return np.asarray(self._model.get_feature_importance(rows, "ShapValues", thread_count=self.thread_count))[
            :, :-1
        ]

    def _save(self, directory: Path) -> None:
        self._model.save_model(str(directory / _MODEL_FILE))

    def _load(self, directory: Path) -> None:
        import catboost

        try:
            self._model = catboost.CatBoost().load_model(str(directory / _MODEL_FILE))
        except catboost.CatBoostError as error:
            raise ValueError(f"{_MODEL_FILE} is missing or damaged") from error


class CatBoostRanker(CatBoostClassifier):
    name = "catboost_ranker"
    has_ranking_objective = True
    # A softmax over each query costs about as much as the classifier, where YetiRank samples pairs every round.
    objective: ClassVar[dict[str, Any]] = {"loss_function": "QuerySoftMax", "leaf_estimation_method": "Newton"}
