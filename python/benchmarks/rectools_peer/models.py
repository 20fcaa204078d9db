"""RecTools' models, set up from a request's settings."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from implicit.als import AlternatingLeastSquares
from rectools.dataset import Dataset
from rectools.model_selection import TimeRangeSplitter
from rectools.models import EASEModel, ImplicitALSWrapperModel, PopularModel
from rectools.models.ranking import CandidateGenerator, CandidateRankingModel, CatBoostReranker, PerUserNegativeSampler
from threadpoolctl import threadpool_limits

from benchmarks.quality.purchases import LIST_LENGTH, PAIR, WEEK, Question, Request, Settings, confidences, no_lists
from benchmarks.rectools_peer.extensions import RepurchaseModel, RetailFeatures

RECTOOLS_NAMES = {"user_key": "user_id", "product_key": "item_id", "day": "datetime", "score": "weight"}
# The two-stage model holds every candidate's features in pandas at once.
USERS_PER_BATCH = 20_000
NEGATIVES_PER_USER = 100


def recommend(question: Question, requests: Sequence[Request]) -> Iterator[pd.DataFrame]:
    """The lists of each request. A single-stage model is fitted once, whichever lists are asked of it."""
    fitted: dict[str, tuple[Any, Any]] = {}
    for request in requests:
        name = request.settings["model"]
        key = repr(request if name == "two_stage" else request.settings)
        # implicit's ALS runs its own threads, and slows badly if BLAS does too.
        with threadpool_limits(None if name == "ease" else 1, "blas"):
            if key not in fitted:
                model, interactions = {"two_stage": _two_stage, "ease": _ease, "als": _als}[name](question, request)
                dataset = Dataset.construct(interactions.rename(columns=RECTOOLS_NAMES))
                fitted[key] = model.fit(dataset), dataset
            model, dataset = fitted[key]
            users = np.intersect1d(question.users, dataset.user_id_map.external_ids)
            batches = [
                model.recommend(
                    users[start : start + USERS_PER_BATCH],
                    dataset,
                    k=LIST_LENGTH,
                    filter_viewed=request.list_name == "discover",
                ).rename(columns={theirs: ours for ours, theirs in RECTOOLS_NAMES.items()})[[*PAIR, "rank"]]
                for start in range(0, len(users), USERS_PER_BATCH)
            ]
        yield pd.concat([no_lists(), *batches])


def _weighted_pairs(question: Question, settings: Settings) -> pd.DataFrame:
    return confidences(question, settings["half_life_days"]).assign(day=question.as_of)


def _ease(question: Question, request: Request) -> tuple[Any, pd.DataFrame]:
    pairs = _weighted_pairs(question, request.settings)
    most_bought = pairs.groupby("product_key")["score"].sum().nlargest(request.settings["products"]).index
    return EASEModel(request.settings["regularization"]), pairs[pairs["product_key"].isin(most_bought)]


def _als_model(factors: int, regularization: float, alpha: float) -> Any:
    return ImplicitALSWrapperModel(
        AlternatingLeastSquares(factors, regularization, alpha, iterations=10, random_state=0)
    )


def _als(question: Question, request: Request) -> tuple[Any, pd.DataFrame]:
    settings = request.settings
    model = _als_model(settings["factors"], settings["regularization"], settings["alpha"])
    return model, _weighted_pairs(question, settings)


def _two_stage(question: Question, request: Request) -> tuple[Any, pd.DataFrame]:
    """Own products, best-sellers and ALS as candidates, reranked by CatBoost, which learns from the last week."""
    is_discover = request.list_name == "discover"
    sources = [(PopularModel(period=WEEK.to_pytimedelta()), 50), (_als_model(32, 10.0, 2.0), 50 if is_discover else 20)]
    if not is_discover:
        sources.append((RepurchaseModel(), 80))
    booster = CatBoostClassifier(
        depth=request.settings["depth"],
        iterations=200,
        learning_rate=0.06,
        random_seed=0,
        verbose=False,
        allow_writing_files=False,
    )
    model = CandidateRankingModel(
        [CandidateGenerator(source, count, keep_ranks=True, keep_scores=True) for source, count in sources],
        TimeRangeSplitter(f"{WEEK.days}D", filter_already_seen=is_discover),
        CatBoostReranker(booster),
        PerUserNegativeSampler(NEGATIVES_PER_USER, random_state=0),
        RetailFeatures(question.past.rename(columns=RECTOOLS_NAMES), question.as_of),
    )
    return model, question.past[[*PAIR, "day"]].assign(score=1.0)
