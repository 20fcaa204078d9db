"""Peers that work on a sparse matrix of users by products: TIFU-KNN, and the models of `implicit`."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import TFIDFRecommender
from implicit.utils import ParameterWarning
from numpy.typing import NDArray
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from benchmarks.quality.purchases import LIST_LENGTH, Question, Request, confidences, ranked

USERS_PER_BLOCK = 256
TIFU_GROUPS = 7


def tifu_knn(question: Question, request: Request) -> pd.DataFrame:
    """TIFU-KNN (Hu, He, Gao and Zhang, SIGIR 2020): a user's decayed frequencies, blended with their neighbours'."""
    settings = request.settings
    vectors = tifu_vectors(question.past, settings["basket_decay"], settings["group_decay"])
    known_users = np.unique(question.past["user_key"])
    neighbour_count = min(settings["neighbours"], len(known_users) - 1)
    index = NearestNeighbors(n_neighbors=neighbour_count + 1, algorithm="brute").fit(vectors[known_users])
    blocks = []
    for start in range(0, len(question.users), USERS_PER_BLOCK):
        users = question.users[start : start + USERS_PER_BLOCK]
        own = vectors[users]
        # The nearest vector is the user's own.
        neighbours = known_users[index.kneighbors(own, return_distance=False)[:, 1:]]
        averaging = sparse.csr_matrix(
            (
                np.full(neighbours.size, 1 / neighbour_count, dtype=np.float32),
                neighbours.ravel(),
                np.arange(len(users) + 1) * neighbour_count,
            ),
            shape=(len(users), vectors.shape[0]),
        )
        scores = (settings["own_share"] * own + (1 - settings["own_share"]) * (averaging @ vectors)).toarray()
        if request.list_name == "discover":
            scores[own.nonzero()] = 0
        best = np.argpartition(-scores, min(LIST_LENGTH, scores.shape[1] - 1), axis=1)[:, :LIST_LENGTH]
        blocks.append(_scored_pairs(users, best, np.take_along_axis(scores, best, axis=1)))
    return ranked(pd.concat(blocks))


def tifu_vectors(past: pd.DataFrame, basket_decay: float, group_decay: float) -> Any:
    """A user's baskets, latest first, fall into near-equal groups: the decayed mean of each group's decayed mean."""
    baskets_ago = past.groupby("user_key")["day"].rank(method="dense", ascending=False).astype(int) - 1
    basket_count = baskets_ago.groupby(past["user_key"]).transform("max") + 1
    group_count = basket_count.clip(upper=TIFU_GROUPS)
    groups_ago = baskets_ago * group_count // basket_count
    group_start, next_group_start = (np.ceil((groups_ago + step) * basket_count / group_count) for step in (0, 1))
    within_group = basket_decay ** (baskets_ago - group_start) / (next_group_start - group_start)
    return _matrix(past.assign(score=within_group * group_decay**groups_ago / group_count))


def implicit_model(question: Question, request: Request) -> pd.DataFrame:
    settings = request.settings
    matrix = _matrix(confidences(question, settings["half_life_days"]))
    # implicit runs its own threads, and slows badly if BLAS does too.
    # Its TF-IDF model warns about a matrix format that it chose itself.
    with threadpool_limits(1, "blas"), warnings.catch_warnings(action="ignore", category=ParameterWarning):
        if settings["model"] == "als":
            model = AlternatingLeastSquares(
                settings["factors"], settings["regularization"], settings["alpha"], iterations=10, random_state=0
            )
        else:
            model = TFIDFRecommender(K=settings["neighbours"])
            matrix = matrix.astype(np.float64)
        model.fit(matrix, show_progress=False)
        products, scores = model.recommend(
            question.users,
            matrix[question.users],
            N=LIST_LENGTH,
            filter_already_liked_items=request.list_name == "discover",
        )
    return ranked(_scored_pairs(question.users, products, scores))


def _matrix(scores: pd.DataFrame) -> Any:
    return sparse.csr_matrix((scores["score"], (scores["user_key"], scores["product_key"])), dtype=np.float32)


def _scored_pairs(users: NDArray[Any], products: NDArray[Any], scores: NDArray[Any]) -> pd.DataFrame:
    """From one row of products a user. Padding and filtered products have no positive score, and are dropped."""
    pairs = pd.DataFrame(
        {"user_key": users.repeat(products.shape[1]), "product_key": products.ravel(), "score": scores.ravel()}
    )
    return pairs[pairs["score"] > 0]
