"""Create and load rankers by name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from basketry.errors import UsageError
from basketry.training.rankers.base import Ranker
from basketry.training.rankers.catboost import CatBoostClassifier, CatBoostRanker
from basketry.training.rankers.custom import CustomRanker
from basketry.training.rankers.lightgbm import LightGBMClassifier, LightGBMLambdaRank
from basketry.training.rankers.networks import ListwiseNetwork, Logistic, PointwiseNetwork
from basketry.training.rankers.stack import Stack
from basketry.training.rankers.xgboost import XGBoostClassifier, XGBoostLambdaRank

_CLASSES: tuple[type[Ranker], ...] = (
    LightGBMClassifier,
    LightGBMLambdaRank,
    XGBoostClassifier,
    XGBoostLambdaRank,
    CatBoostClassifier,
    CatBoostRanker,
    Logistic,
    PointwiseNetwork,
    ListwiseNetwork,
    Stack,
)
RANKER_NAMES = tuple(ranker_class.name for ranker_class in _CLASSES)


def create_ranker(
    name: str,
    thread_count: int,
    parameters: Mapping[str, Any] | None = None,
    seed: int = 0,
    workspace: Path | None = None,
) -> Ranker:
    """`name` is one of RANKER_NAMES, or `module.Class` for an installed module or a Python file in `workspace`."""
    ranker = _instantiate_ranker(name, thread_count, workspace)
    ranker.seed = seed
    ranker.set_parameters(parameters or {})
    return ranker


def load_ranker(name: str, directory: Path, thread_count: int, workspace: Path | None = None) -> Ranker:
    ranker = _instantiate_ranker(name, thread_count, workspace)
    ranker.load(directory)
    return ranker


def _instantiate_ranker(name: str, thread_count: int, workspace: Path | None) -> Ranker:
    if name in RANKER_NAMES:
        return _CLASSES[RANKER_NAMES.index(name)](thread_count)
    if "." in name and all(part.isidentifier() for part in name.split(".")):
        return CustomRanker(name, thread_count, workspace)
    raise UsageError(
        f'There is no ranker "{name}". Choose from {", ".join(RANKER_NAMES)}, or give a class by its import path, '
        "such as sklearn.ensemble.ExtraTreesClassifier or my_ranker.MyRanker."
    )
