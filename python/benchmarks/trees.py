"""The compiled tree evaluator against each library's own `predict`, on the same model, rows and threads."""

import os

import numpy as np

from basketry.training.rankers import Frame
from basketry.training.rankers.boosting import TreeRanker
from basketry.training.rankers.frame import Floats
from basketry.training.rankers.lightgbm import LightGBMClassifier
from basketry.training.rankers.xgboost import XGBoostClassifier
from benchmarks.data_directory import DataDirectory
from benchmarks.harness import measure_part, time_call
from benchmarks.results import Comparison

FULL_ROWS = 1_000_000
TRAINING_ROWS = 50_000
COLUMNS = 120
TREES = 300
TOLERANCE = 1e-5
THREAD_COUNT = os.cpu_count() or 1


def run_benchmark(scale: float, data: DataDirectory | None = None) -> list[Comparison]:
    rows = max(int(FULL_ROWS * scale), 1)
    train = _generate_frame(TRAINING_ROWS, np.random.default_rng(1))
    comparisons = []
    for ranker, predict, peer in (
        (LightGBMClassifier(THREAD_COUNT), _time_lightgbm, "LightGBM's `predict`"),
        (XGBoostClassifier(THREAD_COUNT), _time_xgboost, "XGBoost's `inplace_predict`"),
    ):
        ranker.rounds = TREES
        ranker.fit(train)
        ours, theirs = measure_part(_time_basketry, ranker, rows), measure_part(predict, ranker.model, rows)
        difference = float(np.abs(ours.result - theirs.result).max())
        work = f"Evaluating {TREES} trees on {rows:,} rows of {COLUMNS} features"
        if not difference <= TOLERANCE:
            raise RuntimeError(f"Scores differ from those of {peer} by {difference:.1e}, more than {TOLERANCE:g}.")
        note = f"Scores differ by at most {difference:.1e}. We read columns, and the peer reads rows, as each prefers"
        comparisons.append(Comparison(work, peer, ours, theirs, note))
    return comparisons


def _time_basketry(ranker: TreeRanker, rows: int) -> tuple[Floats, float]:
    features = _generate_features(rows, np.random.default_rng(0))
    return time_call(lambda: ranker.score(features), repeats=3)


def _time_lightgbm(model: bytes, rows: int) -> tuple[Floats, float]:
    import lightgbm

    booster = lightgbm.Booster(model_str=model.decode())
    features = np.ascontiguousarray(_generate_features(rows, np.random.default_rng(0)))
    return time_call(lambda: np.asarray(booster.predict(features, raw_score=True, num_threads=THREAD_COUNT)), repeats=3)


def _time_xgboost(model: bytes, rows: int) -> tuple[Floats, float]:
    import xgboost

    booster = xgboost.Booster({"nthread": THREAD_COUNT}, model_file=bytearray(model))
    features = np.ascontiguousarray(_generate_features(rows, np.random.default_rng(0)))
    return time_call(lambda: np.asarray(booster.inplace_predict(features, predict_type="margin")), repeats=3)


def _generate_features(rows: int, random: np.random.Generator) -> Floats:
    """A third each of skewed counts, rates that are often missing, and plain measurements."""
    features = random.standard_normal((COLUMNS, rows), np.float32)
    features[0::3] = np.floor(np.exp(1.5 * features[0::3]))
    rates = features[1::3]
    rates[random.random(rates.shape, np.float32) < 0.3] = np.nan
    return features.T


def _generate_frame(rows: int, random: np.random.Generator) -> Frame:
    features = _generate_features(rows, random)
    signals = np.tanh(np.nan_to_num(features))
    log_odds = signals @ (random.normal(size=COLUMNS) / np.sqrt(1 + np.arange(COLUMNS))) + signals[:, 1] * signals[:, 2]
    labels = random.logistic(size=rows) < log_odds - log_odds.mean() - 2.5
    groups = np.arange(rows) // 50
    return Frame(features, labels, groups, groups)
