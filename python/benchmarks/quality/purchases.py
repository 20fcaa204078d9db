"""Counts and lists that the peers share. RecTools' environment imports this too, so it needs only pandas.

`purchases` has one row for each `user_key`, `product_key` and `day`, with `category_key` and `price`.
`lists` has `user_key`, `product_key` and `rank`, from 1.
"""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

ListName = Literal["top", "discover"]
Settings = dict[str, Any]

LIST_NAMES: tuple[ListName, ...] = get_args(ListName)
LIST_LENGTH = 12
PAIR = ["user_key", "product_key"]
WEEK = pd.Timedelta(days=7)


@dataclass(frozen=True)
class Question:
    """All that a peer is told: the purchases before a day, and the users who need lists."""

    past: pd.DataFrame
    as_of: pd.Timestamp
    users: NDArray[np.int64]


@dataclass(frozen=True)
class Request:
    """One list, made with one choice of settings."""

    list_name: ListName
    settings: Settings


def decayed_counts(question: Question, half_life_days: float) -> pd.DataFrame:
    """Each user and product's purchases as a `score`, in which a purchase loses half its weight every half-life."""
    weights = 0.5 ** ((question.as_of - question.past["day"]).dt.days / half_life_days)
    return question.past[PAIR].assign(score=weights).groupby(PAIR, as_index=False).sum()


def confidences(question: Question, half_life_days: float) -> pd.DataFrame:
    """Decayed counts, damped so that a weekly staple doesn't swamp a matrix model."""
    counts = decayed_counts(question, half_life_days)
    return counts.assign(score=np.log1p(counts["score"]))


def best_sellers(question: Question, days: int) -> NDArray[np.int64]:
    """Products by their purchases in the last days, most first."""
    recent = question.past[question.past["day"] >= question.as_of - pd.Timedelta(days=days)]
    return recent.groupby("product_key").size().sort_values(ascending=False, kind="stable").index.to_numpy(np.int64)


def ranked(scores: pd.DataFrame) -> pd.DataFrame:
    """Lists of each user's best products by `score`."""
    ordered = scores.sort_values(["score", "product_key"], ascending=[False, True])
    lists = ordered[PAIR].assign(rank=ordered.groupby("user_key").cumcount() + 1)
    return lists[lists["rank"] <= LIST_LENGTH]


def no_lists() -> pd.DataFrame:
    return pd.DataFrame(columns=[*PAIR, "rank"], dtype=np.int64)


def is_among(pairs: pd.DataFrame, others: pd.DataFrame) -> NDArray[np.bool_]:
    def codes(frame: pd.DataFrame) -> pd.Series[int]:
        return frame["user_key"].astype(np.int64) * 2**32 + frame["product_key"]

    return codes(pairs).isin(codes(others)).to_numpy(np.bool_)


def filled(lists: pd.DataFrame, question: Question, list_name: ListName, days: int = 7) -> pd.DataFrame:
    """Top up short and missing lists with best-sellers, as any shop would. `discover` takes only unbought ones."""
    lengths = lists.groupby("user_key").size()
    users = np.setdiff1d(question.users, lengths.index[lengths >= LIST_LENGTH])
    popular = best_sellers(question, days)
    depths = np.full(len(users), LIST_LENGTH)
    if list_name == "discover":
        depths += question.past.groupby("user_key").size().reindex(users, fill_value=0).to_numpy()
    spares = pd.DataFrame({"user_key": users.repeat(depths.clip(max=len(popular)))})
    places = spares.groupby("user_key").cumcount().to_numpy()
    spares = spares.assign(product_key=popular[places], rank=LIST_LENGTH + 1 + places)
    if list_name == "discover":
        spares = spares[~is_among(spares, question.past)]
    together = pd.concat([lists[[*PAIR, "rank"]], spares]).astype(np.int64).drop_duplicates(PAIR)
    return ranked(together.assign(score=-together["rank"]))
