"""The forecaster: LightGBM on the rates in `forecast_features`, blended with the baseline."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import lightgbm
import numpy as np
from scipy.special import expit, logit

from basketry.errors import RankerMismatchError
from basketry.forecast import bg_nbd
from basketry.forecast.bg_nbd import Array
from basketry.resources import THREAD_COUNT
from basketry.warehouse import Warehouse

_FILE_NAME = "forecast.json"
_KEYS = ("window_id", "user_key")
_BASELINE_WEIGHT = 0.25
# With fewer training rows of an outcome, the baseline predicts it alone.
_MIN_ROWS_PER_OUTCOME = 100
_ROUNDS = 120
_PARAMETERS = {
    "num_leaves": 8,
    "learning_rate": 0.06,
    "min_data_in_leaf": 100,
    "feature_fraction": 0.5,
    "lambda_l2": 10,
    "max_bin": 63,
    "extra_trees": True,
    "poisson_max_delta_step": 0.1,
    "force_row_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


@dataclass
class Forecaster:
    forecast_days: int
    features: list[str]
    # LightGBM's text of the models `order` and `spend`, where there was enough data.
    boosters: dict[str, str]

    @classmethod
    def fit(cls, warehouse: Warehouse, fit: str) -> Self:
        """Train on the windows of `fit`, which is "live" or "backtest"."""
        features = _list_features(warehouse)
        rows = warehouse.fetch_arrays(f"""
            select forecast_features.*, window_days, spend is not null as has_order, coalesce(spend, 0) as spend
            from forecast_features
            inner join forecast_windows using (window_id)
            left join forecast_labels using (window_id, user_key)
            where fit = '{fit}' and fold = 'train'
            order by window_id, user_key
        """)
        matrix, base = np.column_stack([rows[name] for name in features]), rows["spend_rate"] * rows["window_days"]
        boosters = {}
        if min(rows["has_order"].sum(), (~rows["has_order"]).sum()) >= _MIN_ROWS_PER_OUTCOME:
            boosters["order"] = _train_booster("binary", lightgbm.Dataset(matrix, rows["has_order"]))
        # Spend is learnt as a multiple of the user's own rate, since trees can't extrapolate to the largest users.
        if np.count_nonzero(rows["spend"]) >= _MIN_ROWS_PER_OUTCOME:
            dataset = lightgbm.Dataset(matrix, rows["spend"] / base, weight=base / base.mean())
            boosters["spend"] = _train_booster("poisson", dataset)
        return cls(_fetch_window(warehouse, fit)["window_days"], features, boosters)

    def write_scores(self, warehouse: Warehouse, fit: str) -> None:
        """Replace the rows of `forecast_scores` for the window that `fit` predicts."""
        window = _fetch_window(warehouse, fit)
        window_id, window_days = window["window_id"], window["window_days"]
        if (self.forecast_days, self.features) != (window_days, _list_features(warehouse)):
            raise RankerMismatchError(
                f"The saved forecaster was trained with forecast_days {self.forecast_days} (now {window_days}) or with "
                "other features. Run `basketry run` to train a new one."
            )
        totals, features = (
            warehouse.fetch_arrays(f"from {table} where window_id = {window_id} order by user_key")
            for table in ("forecast_totals", "forecast_features")
        )
        count, age = totals["order_count"].astype(float), totals["days_since_first_order"].astype(float)
        history = (count - 1, age - totals["days_since_last_order"], age)
        probability, order_count = bg_nbd.predict_orders(bg_nbd.fit_orders(*history), *history, window_days)
        spend = order_count * bg_nbd.predict_order_values(count, totals["total_spend"].astype(float))
        predictions = {"bg_nbd": (probability, spend)}
        matrix = np.column_stack([features[name] for name in self.features])
        if "order" in self.boosters:
            probability = expit(_blend(self._predict_raw("order", matrix), logit(probability.clip(1e-4, 1 - 1e-4))))
        if "spend" in self.boosters:
            spend = _blend(np.exp(self._predict_raw("spend", matrix)) * features["spend_rate"] * window_days, spend)
        predictions["ensemble"] = (probability, spend)
        warehouse.delete_rows("forecast_scores", f"window_id = {window_id}")
        for strategy, values in predictions.items():
            columns = {key: totals[key] for key in _KEYS} | {"strategy": [strategy] * len(count)}
            columns |= dict(zip(("order_probability", "expected_spend"), values, strict=True))
            warehouse.append_rows("forecast_scores", columns)

    def save(self, directory: Path) -> None:
        (directory / _FILE_NAME).write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def load(cls, directory: Path) -> Self:
        try:
            return cls(**json.loads((directory / _FILE_NAME).read_bytes()))
        except FileNotFoundError, ValueError, TypeError:
            raise RankerMismatchError(
                f"The saved rankers have no readable {_FILE_NAME} for the task forecast. Run `basketry run`."
            ) from None

    def _predict_raw(self, name: str, matrix: Array) -> Array:
        booster = lightgbm.Booster(model_str=self.boosters[name])
        return np.asarray(booster.predict(matrix, raw_score=True, num_threads=THREAD_COUNT))


def _train_booster(objective: str, dataset: lightgbm.Dataset) -> str:
    return lightgbm.train(_PARAMETERS | {"objective": objective}, dataset, _ROUNDS).model_to_string()


def _blend(boosted: Array, baseline: Array) -> Array:
    return (1 - _BASELINE_WEIGHT) * boosted + _BASELINE_WEIGHT * baseline


def _fetch_window(warehouse: Warehouse, fit: str) -> dict[str, Any]:
    return warehouse.fetch_record(f"forecast_windows where fit = '{fit}' and fold != 'train'")


def _list_features(warehouse: Warehouse) -> list[str]:
    return [name for name in warehouse.get_column_types("forecast_features") if name not in _KEYS]
