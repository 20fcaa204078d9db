"""What a retailer would add to RecTools' two-stage model: repurchase candidates, and features for the reranker.

Stock RecTools has neither, and without them it can't see that most of a basket is bought again.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from rectools.models.base import ModelBase
from rectools.models.ranking import CandidateFeatureCollector

USER_ITEM = ["user_id", "item_id"]
USER_CATEGORY = ["user_id", "category_key"]
REPURCHASE_HALF_LIFE_DAYS = 60
FEATURE_HALF_LIVES_DAYS = (14, 60, 240)
SALES_WINDOWS_DAYS = (7, 28, 91)


class RepurchaseModel(ModelBase):  # type: ignore[misc]
    """Each user's own products, by decayed frequency."""

    def _fit(self, dataset: Any) -> None:
        lines = dataset.interactions.df
        days_ago = (lines["datetime"].max() - lines["datetime"]).dt.days
        scores = lines[USER_ITEM].assign(score=0.5 ** (days_ago / REPURCHASE_HALF_LIFE_DAYS))
        self._best_first = scores.groupby(USER_ITEM, as_index=False).sum().sort_values("score", ascending=False)

    def _recommend_u2i(
        self, user_ids: Any, dataset: Any, k: int, filter_viewed: bool, sorted_item_ids_to_recommend: Any
    ) -> tuple[Any, Any, Any]:
        best = self._best_first[self._best_first["user_id"].isin(user_ids)].groupby("user_id").head(k)
        return best["user_id"].to_numpy(), best["item_id"].to_numpy(), best["score"].to_numpy()


@dataclass(frozen=True)
class FeatureTables:
    users: pd.DataFrame
    items: pd.DataFrame
    pairs: pd.DataFrame
    user_categories: pd.DataFrame


class RetailFeatures(CandidateFeatureCollector):  # type: ignore[misc]
    """Counts, recency, gaps, trend and price, from the purchases before the training week or before `as_of`."""

    def __init__(self, purchases: pd.DataFrame, as_of: pd.Timestamp) -> None:
        self._purchases = purchases
        self._as_of = as_of
        self._tables_by_cut: dict[pd.Timestamp, FeatureTables] = {}

    def collect_features(self, useritem: pd.DataFrame, dataset: Any, fold_info: dict[str, Any] | None) -> pd.DataFrame:
        cut = self._as_of if fold_info is None else fold_info["start"]
        if cut not in self._tables_by_cut:
            self._tables_by_cut = {cut: _feature_tables(self._purchases[self._purchases["datetime"] < cut], cut)}
        tables = self._tables_by_cut[cut]
        users = useritem["user_id"].unique()
        frame = useritem.merge(tables.users, on="user_id", how="left").merge(tables.items, on="item_id", how="left")
        for table, keys in ((tables.pairs, USER_ITEM), (tables.user_categories, USER_CATEGORY)):
            frame = frame.merge(table[table["user_id"].isin(users)], on=keys, how="left")
        return frame.drop(columns="category_key").assign(
            pair_share_of_visits=frame["pair_purchases"] / frame["user_visits"],
            pair_due_ratio=frame["pair_days_since_last"] / frame["pair_mean_gap_days"],
            price_ratio=frame["item_price"] / frame["user_price"].replace(0, np.nan),
        )


def _feature_tables(purchases: pd.DataFrame, cut: pd.Timestamp) -> FeatureTables:
    days_ago = (cut - purchases["datetime"]).dt.days
    decayed = {f"decayed_{days}": 0.5 ** (days_ago / days) for days in FEATURE_HALF_LIVES_DAYS}
    windows = {f"sales_{days}": days_ago <= days for days in SALES_WINDOWS_DAYS}
    lines = purchases.assign(days_ago=days_ago, **decayed, **windows)

    def summary(keys: list[str], sums: list[str], **more: tuple[str, str]) -> pd.DataFrame:
        return lines.groupby(keys).agg(
            purchases=("days_ago", "size"),
            days_since_last=("days_ago", "min"),
            days_since_first=("days_ago", "max"),
            **{column: (column, "sum") for column in sums},
            **more,
        )

    pairs = summary(USER_ITEM, list(decayed))
    repeats = (pairs["purchases"] - 1).replace(0, np.nan)
    pairs["mean_gap_days"] = (pairs["days_since_first"] - pairs["days_since_last"]) / repeats
    users = summary(["user_id"], list(decayed), visits=("days_ago", "nunique"), price=("price", "median"))
    users["repeat_rate"] = 1 - pairs.groupby("user_id").size() / users["purchases"]
    items = summary(["item_id"], list(windows), price=("price", "median"))
    items["repeat_rate"] = 1 - pairs.groupby("item_id").size() / items["purchases"]
    items["trend"] = (items["sales_7"] + 1) / (items["sales_28"] / 4 + 1)

    def named(table: pd.DataFrame, prefix: str) -> pd.DataFrame:
        return table.astype(np.float32).add_prefix(prefix).reset_index()

    return FeatureTables(
        users=named(users, "user_"),
        items=named(items, "item_").join(lines.groupby("item_id")["category_key"].first(), on="item_id"),
        pairs=named(pairs, "pair_"),
        user_categories=named(summary(USER_CATEGORY, list(decayed)), "category_"),
    )
