"""Rankers named by import path: a scikit-learn classifier, or a class in a Python file in the workspace.

A class has `fit(features, labels)` with `decision_function` or `predict_proba`, or else follows this protocol:

    class MyRanker:
        has_ranking_objective = False  # Optional. True if scores compare only within a query.

        def __init__(self, depth=3, seed=0): ...  # The recipe's parameters. `seed` and `thread_count` are optional.
        def fit(self, features, labels, groups): ...  # `groups`, each row's query id, is optional.
        def score(self, features): ...  # One finite number for each row, independent of the other rows.

`features` is a float32 matrix in which NaN is a missing value. A classifier whose scikit-learn tags don't allow NaN
gets imputed and standardised features instead. The fitted object is pickled, and a workspace file is stored with it,
so that a later edit doesn't change the scores of a trained ranker.
"""

import hashlib
import inspect
import pickle
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketry.errors import UsageError
from basketry.training.rankers.base import Ranker
from basketry.training.rankers.frame import Floats, Frame
from basketry.training.rankers.parameters import parse_value
from basketry.training.rankers.scaling import Scaler

_MODEL_FILE, _SOURCE_FILE = "model.pickle", "source.txt"
_SAMPLE_ROWS, _IMPORTANCE_ROWS = 50_000, 100
_PERMUTATION_PAIRS = 2
_MIN_PROBABILITY = 1e-7


class CustomRanker(Ranker):
    def __init__(self, name: str, thread_count: int, workspace: Path | None) -> None:
        super().__init__(thread_count)
        self.name = name
        self._module_name, _, self._class_name = name.rpartition(".")
        self._workspace = workspace
        self._path = (workspace or Path()) / f"{self._module_name.replace('.', '/')}.py"
        self._source: bytes | None = None

    def set_parameters(self, parameters: Mapping[str, Any]) -> None:
        self.parameters = {name: parse_value(value) for name, value in parameters.items()}
        self._create_model()

    def _create_model(self) -> Any:
        with self._run_custom_code("import"):
            if self._source is None and self._workspace is not None and self._path.is_file():
                self._source = self._path.read_bytes()
            model_class = getattr(self._import_module(), self._class_name)
        if not (inspect.isclass(model_class) and hasattr(model_class, "fit")) or not (
            hasattr(model_class, "score") or _is_classifier(model_class)
        ):
            raise UsageError(f"Ranker {self.name} must be a class with fit, and with score or predict_proba.")
        with self._run_custom_code("initialisation"):
            accepted = inspect.signature(model_class).parameters
            provided = {"seed": self.seed, "random_state": self.seed, "thread_count": self.thread_count}
            arguments = {name: value for name, value in provided.items() if name in accepted} | self.parameters
            model: Any = model_class(**arguments)
            if hasattr(model, "get_params"):
                # Nested estimators and keyword-only wrappers don't show `random_state` in their signature.
                for name, value in model.get_params().items():
                    if name.endswith("random_state") and value is None:
                        model.set_params(**{name: self.seed})
            if not _is_classifier(model) and len(inspect.signature(model.score).parameters) > 1:
                raise TypeError("the class needs predict_proba, decision_function or score(features)")
        self.has_ranking_objective = bool(getattr(model, "has_ranking_objective", False))
        return model

    def _import_module(self) -> ModuleType:
        if self._source is None:
            return import_module(self._module_name)
        # The digest keeps apart the files of two workspaces, and two versions of one file.
        name = f"basketry_custom_{hashlib.sha256(self._source).hexdigest()[:16]}"
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = str(self._path)
            try:
                exec(compile(self._source, self._path, "exec"), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]

    @contextmanager
    def _run_custom_code(self, stage: str) -> Iterator[None]:
        """Make the workspace's modules importable, and turn any failure into one UsageError."""
        search_paths = [] if self._workspace is None else [str(self._workspace)]
        sys.path += search_paths
        try:
            yield
        except (Exception, SystemExit) as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(self._path)]
            location = f" ({self._path}, line {frames[-1].lineno})" if frames else ""
            detail = " ".join(str(error).split())
            raise UsageError(
                f"Ranker {self.name}: {stage} failed{location}: {type(error).__name__}: {detail}"
            ) from error
        finally:
            for path in search_paths:
                sys.path.remove(path)

    def _fit(self, train: Frame, validation: Frame | None) -> NDArray[Any]:
        self._model = self._create_model()
        sample = train.sample_rows(_SAMPLE_ROWS, self.seed).features
        # Each feature's median, where NaN sorts last.
        self._baseline = np.sort(sample, axis=0)[len(sample) // 2].copy()
        with self._run_custom_code("fit"):
            self._scaler = None if _accepts_nan(self._model) else Scaler.fit(sample)
            has_groups = "groups" in inspect.signature(self._model.fit).parameters
            options = {"groups": train.groups.copy()} if has_groups else {}
            self._model.fit(self._transform_features(train.features), train.labels.astype(np.int64), **options)
        contributions = self._compute_contributions(train.sample_rows(_IMPORTANCE_ROWS, self.seed).features)
        return np.asarray(np.abs(contributions).mean(axis=0))

    def _transform_features(self, features: Floats) -> Floats:
        """Always a copy, because other rankers share `features` and custom code may modify its input."""
        return features.copy("K") if self._scaler is None else self._scaler.transform(features)

    def _score(self, features: Floats) -> Floats:
        inputs = self._transform_features(features)
        with self._run_custom_code("score"):
            if hasattr(self._model, "decision_function"):
                result = self._model.decision_function(inputs)
            elif hasattr(self._model, "predict_proba"):
                probabilities = np.asarray(self._model.predict_proba(inputs), np.float64)[:, 1]
                probabilities = probabilities.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
                result = np.log(probabilities / (1 - probabilities))
            else:
                result = self._model.score(inputs)
            scores = np.array(result, np.float32)
            if scores.shape not in ((len(features),), (len(features), 1)):
                raise ValueError(f"expected {len(features)} scores, got an array of shape {scores.shape}")
            if not np.isfinite(scores).all():
                raise ValueError("a score is NaN or infinite (features hold NaN for missing values)")
        return scores.ravel()

    def _compute_contributions(self, features: Floats) -> NDArray[Any]:
        """Shapley values against the median row, estimated from antithetic permutations of the features."""
        row_count, feature_count = features.shape
        generator = np.random.default_rng(self.seed)
        contributions = np.zeros(features.shape)
        for _ in range(_PERMUTATION_PAIRS):
            permutation = generator.permutation(feature_count)
            for ranks in (permutation, feature_count - 1 - permutation):
                is_included = ranks < np.arange(feature_count + 1)[:, None]
                for start in range(0, row_count, _IMPORTANCE_ROWS):
                    rows = slice(start, start + _IMPORTANCE_ROWS)
                    paths = np.where(is_included, features[rows, None], self._baseline)
                    scores = self._score(paths.reshape(-1, feature_count)).reshape(-1, feature_count + 1)
                    contributions[rows] += np.diff(scores)[:, ranks]
        return contributions / (2 * _PERMUTATION_PAIRS)

    def _save(self, directory: Path) -> None:
        scaler_arrays = None if self._scaler is None else tuple(self._scaler)
        with self._run_custom_code("pickling"):
            content = pickle.dumps((self._model, scaler_arrays, self._baseline, self.has_ranking_objective))
        (directory / _MODEL_FILE).write_bytes(content)
        if self._source is not None:
            (directory / _SOURCE_FILE).write_bytes(self._source)

    def _load(self, directory: Path) -> None:
        if (directory / _SOURCE_FILE).exists():
            self._source = (directory / _SOURCE_FILE).read_bytes()
        try:
            with self._run_custom_code("unpickling"):
                self._import_module()
                state = pickle.loads((directory / _MODEL_FILE).read_bytes())
        except UsageError as error:
            raise ValueError(str(error)) from error
        self._model, scaler_arrays, self._baseline, self.has_ranking_objective = state
        self._scaler = None if scaler_arrays is None else Scaler(*scaler_arrays)


def _is_classifier(model: Any) -> bool:
    return hasattr(model, "decision_function") or hasattr(model, "predict_proba")


def _accepts_nan(model: Any) -> bool:
    if not _is_classifier(model):
        return True
    return hasattr(model, "__sklearn_tags__") and bool(model.__sklearn_tags__().input_tags.allow_nan)
