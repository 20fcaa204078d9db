"""The peers, the settings that each may choose from, and the choosing."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from benchmarks.quality.matrix_peers import implicit_model, tifu_knn
from benchmarks.quality.protocol import Week, average_precisions
from benchmarks.quality.purchases import Question, Request, Settings, decayed_counts, filled, no_lists, ranked
from benchmarks.rectools_peer.launch import rectools_lists

# EASE inverts a dense matrix of products by products, which a whole catalogue would not fit.
EASE_PRODUCTS = 5000

# Requests come several at a time, so that a peer in another environment starts once for all of them.
Recommender = Callable[[Question, Sequence[Request]], list[pd.DataFrame]]


@dataclass(frozen=True)
class Peer:
    name: str
    recommend: Recommender
    choices: list[Request]

    def score(self, week: Week, requests: Sequence[Request]) -> list[pd.Series[float]]:
        """Each request's average precision by user. Short lists are first filled with best-sellers."""
        return [
            average_precisions(filled(lists, week.question, request.list_name), week.label_set[request.list_name])
            for request, lists in zip(requests, self.recommend(week.question, requests), strict=True)
        ]

    def tune(self, validation: Week) -> list[Request]:
        """For each list, the choice with the best MAP on the validation week."""
        scores = self.score(validation, self.choices)
        worst_first = sorted(zip(self.choices, scores, strict=True), key=lambda scored: scored[1].sum())
        return list({request.list_name: request for request, _ in worst_first}.values())


def best_seller_lists(question: Question, request: Request) -> pd.DataFrame:
    return filled(no_lists(), question, request.list_name, request.settings["days"])


def decayed_frequency(question: Question, request: Request) -> pd.DataFrame:
    return ranked(decayed_counts(question, request.settings["half_life_days"]))


def _one_by_one(recommend: Callable[[Question, Request], pd.DataFrame]) -> Recommender:
    return lambda question, requests: [recommend(question, request) for request in requests]


def _grid(**options: Any) -> list[Settings]:
    """Every combination of the options that are lists."""
    values = (option if isinstance(option, list) else [option] for option in options.values())
    return [dict(zip(options, combination, strict=True)) for combination in itertools.product(*values)]


def _choices(top: list[Settings], discover: list[Settings]) -> list[Request]:
    return [Request("top", settings) for settings in top] + [Request("discover", settings) for settings in discover]


def _both(grid: list[Settings]) -> list[Request]:
    return _choices(grid, grid)


# Repeats reward a model that can memorise, and discovery one that must generalise, so their grids differ.
_ALS_TOP = _grid(model="als", half_life_days=120, factors=128, regularization=[3.0, 15.0], alpha=[0.3, 1.0])
_ALS_DISCOVER = _grid(model="als", half_life_days=120, factors=[16, 64], regularization=10.0, alpha=5.0)
_NEIGHBOURS = _grid(model="tfidf", half_life_days=120, neighbours=[1, 20])

PEERS = [
    Peer("RecTools two-stage", rectools_lists, _both(_grid(model="two_stage", depth=[3, 6]))),
    Peer(
        f"RecTools EASE, on the {EASE_PRODUCTS:,} most bought products",
        rectools_lists,
        _both(_grid(model="ease", products=EASE_PRODUCTS, half_life_days=120, regularization=[30.0, 200.0, 1500.0])),
    ),
    Peer("RecTools ALS", rectools_lists, _choices(_ALS_TOP, _ALS_DISCOVER)),
    Peer(
        "implicit, ALS or item neighbours",
        _one_by_one(implicit_model),
        _choices(_ALS_TOP + _NEIGHBOURS, _ALS_DISCOVER + _NEIGHBOURS),
    ),
    Peer(
        "TIFU-KNN",
        _one_by_one(tifu_knn),
        _choices(
            _grid(neighbours=300, basket_decay=[0.9, 1.0], group_decay=[0.5, 0.8], own_share=[0.5, 0.9]),
            # The user's own share changes nothing among products that they never bought.
            _grid(neighbours=[100, 900], basket_decay=0.9, group_decay=0.7, own_share=0.5),
        ),
    ),
    Peer(
        "Decayed frequency", _one_by_one(decayed_frequency), _choices(_grid(half_life_days=[15, 30, 60, 120, 240]), [])
    ),
    Peer("Best-sellers", _one_by_one(best_seller_lists), _both(_grid(days=[7, 28, 91]))),
]
