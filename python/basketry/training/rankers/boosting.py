"""Base classes of the gradient boosting rankers."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from basketry.training.rankers.base import Ranker
from basketry.training.rankers.frame import Floats, Frame
from basketry.training.rankers.trees import Forest, Tree

_FOREST_FILE = "forest.npz"


class BoostingRanker(Ranker):
    # The number of rounds where there is no validation frame and `n_estimators` is not set.
    default_rounds: ClassVar[int] = 150

    def _plan_training(self, validation: Frame | None) -> tuple[dict[str, Any], int, int]:
        """Return the library's parameters, the number of rounds to run, and the early stopping rounds."""
        parameters = self.get_parameters()
        round_count, early_stopping_rounds = parameters.pop("n_estimators"), parameters.pop("early_stopping_rounds")
        if validation is None:
            round_count = self.rounds or self.parameters.get("n_estimators", self.default_rounds)
        return parameters, round_count, early_stopping_rounds


class TreeRanker(BoostingRanker):
    """Saves the evaluator's arrays beside the library's model file, and scores and explains without the library."""

    model_file: ClassVar[str]
    model: bytes
    forest: Forest

    @abstractmethod
    def _parse_trees(self) -> list[Tree]: ...

    def _score(self, features: Floats) -> Floats:
        return self.forest.score(features, self.thread_count)

    def _compute_contributions(self, features: Floats) -> NDArray[Any]:
        return compute_path_contributions(self._parse_trees(), features)

    def _save(self, directory: Path) -> None:
        (directory / self.model_file).write_bytes(self.model)
        self.forest.save(directory / _FOREST_FILE)

    def _load(self, directory: Path) -> None:
        self.model = (directory / self.model_file).read_bytes()
        self.forest = Forest.load(directory / _FOREST_FILE)


def compute_path_contributions(trees: list[Tree], features: Floats) -> NDArray[np.float64]:
    """Credit each split's feature with the change in the expected leaf value along a row's path (Saabas, 2014)."""
    sizes = [len(tree.left) for tree in trees]
    roots = np.cumsum(sizes) - sizes
    left, right, feature, threshold, missing_goes_right, means, weights = map(np.concatenate, zip(*trees, strict=True))
    is_split = left >= 0
    left, right = left + np.repeat(roots, sizes), right + np.repeat(roots, sizes)

    levels = [roots[is_split[roots]]]
    while len(levels[-1]):
        children = np.concatenate([left[levels[-1]], right[levels[-1]]])
        levels.append(children[is_split[children]])
    weights = np.maximum(weights, 1e-12)
    for nodes in reversed(levels):
        weights[nodes] = weights[left[nodes]] + weights[right[nodes]]
        means[nodes] = sum(weights[child] * means[child] for child in (left[nodes], right[nodes])) / weights[nodes]

    contributions = np.zeros(features.shape)
    for row, values in enumerate(features):
        nodes = levels[0]
        while len(nodes):
            split_values = values[feature[nodes]]
            goes_right = np.where(np.isnan(split_values), missing_goes_right[nodes], split_values > threshold[nodes])
            children = np.where(goes_right, right[nodes], left[nodes])
            contributions[row] += np.bincount(feature[nodes], means[children] - means[nodes], len(values))
            nodes = children[is_split[children]]
    return contributions
