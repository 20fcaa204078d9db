"""Fitting each snapshot's embeddings from its own population, and writing them back as tables."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from basketry.progress import Progress
from basketry.resources import THREAD_COUNT
from basketry.training.arrays import Columns, find_offsets, select_rows
from basketry.training.embeddings.als import fit_als
from basketry.training.embeddings.ease import MAX_PRODUCTS, fit_ease
from basketry.training.embeddings.neighbours import find_nearest
from basketry.training.embeddings.skip_gram import fit_skip_gram
from basketry.warehouse import Warehouse

_HALF_LIFE_PERIODS = 16
# A product that few users have touched is like no other. Above _LARGE_MATRIX entries, more are left out.
_MIN_PRODUCT_USERS, _MIN_PRODUCT_USERS_IF_LARGE, _LARGE_MATRIX = 2, 4, 100_000
# Suggestions and neighbours are searched among this many of the products in most demand.
_SUGGESTED_PRODUCTS, _INDEXED_PRODUCTS = 3_000, 100_000
# Many of a user's best scores go to what they have bought, so the search goes this many times deeper than the quota.
_SEARCH_DEPTH = 4
_NEIGHBOUR_COUNT = 20
Vectors = NDArray[np.float32]


def write_embeddings(warehouse: Warehouse, progress: Progress) -> None:
    def list_snapshots(*models: str) -> list[int]:
        return [
            snapshot
            for (snapshot,) in warehouse.fetch_rows(f"""
                with tasks as (select task from model_tasks where model in ('{"', '".join(models)}'))
                select snapshot_id from task_snapshots semi join tasks using (task) union select 0 from tasks order by 1
            """)
        ]

    user_snapshots, neighbour_snapshots = map(list_snapshots, ("user_embedding_scores", "embedding_neighbour_scores"))
    quota = warehouse.fetch_scalar("select coalesce(max(quota), 0) from source_quotas where source = 'factorization'")
    snapshots = list_snapshots("user_embedding_scores", "cart_embedding_scores", "embedding_neighbour_scores")
    events = warehouse.fetch_arrays("select * from user_product_periods order by user_key, product_key, period")
    for snapshot in snapshots if len(events["period"]) else ():
        progress.step(f"embeddings of snapshot {snapshot}")
        factorization = _Factorization(warehouse, snapshot, events)
        if len(factorization.product_keys) > 1:
            factorization.write_products(with_neighbours=snapshot in neighbour_snapshots)
            if snapshot in user_snapshots:
                factorization.write_users(quota)
    if list_snapshots("completion_scores"):
        count = warehouse.fetch_scalar("select max(neighbour_count) from task_plans")
        for (snapshot,) in warehouse.fetch_rows("select distinct group_snapshot_id from snapshots order by 1"):
            progress.step(f"basket coefficients of snapshot {snapshot}")
            _write_coefficients(warehouse, snapshot, count)


def _write_coefficients(warehouse: Warehouse, snapshot: int, count: int) -> None:
    lines = warehouse.fetch_arrays(f"""
        with lines as (select * from basket_samples where snapshot_id = {snapshot}),
        top_products as (
            select product_key from lines group by product_key
            order by cast(sum(weight) as float) desc, product_key limit {MAX_PRODUCTS}
        )
        select basket_key, product_key, weight from lines inner join top_products using (product_key) order by 1, 2
    """)
    keys, products = np.unique(lines["product_key"], return_inverse=True)
    if len(keys) > 1:
        baskets = np.unique(lines["basket_key"], return_inverse=True)[1]
        rows, others, coefficients = fit_ease(baskets, products, lines["weight"], count)
        columns = {"product_key": keys[rows], "other_key": keys[others], "coefficient": coefficients}
        warehouse.append_rows("basket_coefficients", {"snapshot_id": np.full(len(rows), snapshot)} | columns)


class _Factorization:
    """One snapshot's ALS. Users and products are numbered by their index among the sorted keys."""

    def __init__(self, warehouse: Warehouse, snapshot: int, events: Columns) -> None:
        self.warehouse, self.snapshot = warehouse, snapshot
        periods_ago = events["period"] - snapshot
        rows = select_rows(events, np.flatnonzero((periods_ago >= 0) & (periods_ago < events["period_count"])))
        starts = find_offsets(rows["user_key"].astype(np.int64) << 32 | rows["product_key"])[:-1]
        decayed = rows["event_count"] * 0.5 ** ((rows["period"] - snapshot) / _HALF_LIFE_PERIODS)
        weights = np.add.reduceat(decayed, starts) if len(starts) else decayed
        user_keys, product_keys = rows["user_key"][starts], rows["product_key"][starts]
        min_users = _MIN_PRODUCT_USERS_IF_LARGE if len(starts) > _LARGE_MATRIX else _MIN_PRODUCT_USERS
        is_kept = np.bincount(product_keys)[product_keys] >= min_users
        self.user_keys, self.users = _renumber(user_keys[is_kept])
        self.product_keys, self.products = _renumber(product_keys[is_kept])
        self.user_factors, self.product_factors = fit_als(self.users, self.products, weights[is_kept], THREAD_COUNT)
        self.by_demand = np.argsort(-np.bincount(self.products, weights[is_kept]), kind="stable")

    def write_products(self, with_neighbours: bool) -> None:
        embeddings = {"factorization": _normalize(self.product_factors)}
        if with_neighbours and (skip_gram := self._fit_skip_gram()).any():
            embeddings["skip_gram"] = _normalize(skip_gram)
        vectors = {name: _to_lists(values) for name, values in (embeddings | {"factors": self.product_factors}).items()}
        self._write("product_vectors", {"product_key": self.product_keys} | vectors)
        if with_neighbours:
            indexed = np.sort(self.by_demand[:_INDEXED_PRODUCTS])
            joined = _normalize(np.hstack(list(embeddings.values())))
            indices, similarities = find_nearest(joined[indexed], joined[indexed], _NEIGHBOUR_COUNT + 1, THREAD_COUNT)
            rows, columns = np.nonzero((indices >= 0) & (indexed[indices] != indexed[:, None]) & (similarities > 0))
            keys = {
                "product_key": self.product_keys[indexed[rows]],
                "other_key": self.product_keys[indexed[indices[rows, columns]]],
            }
            self._write("product_neighbours", keys | {"similarity": similarities[rows, columns]})

    def write_users(self, quota: int) -> None:
        profiles = self.warehouse.fetch_arrays(f"select user_key from profiles where snapshot_id = {self.snapshot}")
        asked = np.flatnonzero(np.isin(self.user_keys, profiles["user_key"]))
        self._write("user_vectors", {"user_key": self.user_keys[asked], "factors": _to_lists(self.user_factors[asked])})
        if not quota:
            return
        offered = self.by_demand[:_SUGGESTED_PRODUCTS]
        indices, scores = find_nearest(
            self.user_factors[asked], self.product_factors[offered], _SEARCH_DEPTH * quota, THREAD_COUNT
        )
        products, width = offered[indices], np.int64(len(self.product_keys))
        # The pairs that were bought are sorted.
        bought, pairs = self.users * width + self.products, asked[:, None] * width + products
        is_new = (indices >= 0) & (bought.take(np.searchsorted(bought, pairs), mode="clip") != pairs)
        rows, columns = np.nonzero(is_new & (np.cumsum(is_new, axis=1) <= quota))
        keys = {"user_key": self.user_keys[asked[rows]], "product_key": self.product_keys[products[rows, columns]]}
        self._write("user_suggestions", keys | {"score": scores[rows, columns]})

    def _fit_skip_gram(self) -> Vectors:
        events = self.warehouse.fetch_arrays(f"""
            select visit_key, product_key from visit_products, plan
            where period >= {self.snapshot} and user_key <= last_sampled_user order by visit_key, last_step
        """)
        events = select_rows(events, np.isin(events["product_key"], self.product_keys))
        vectors = fit_skip_gram(
            np.searchsorted(self.product_keys, events["product_key"]), find_offsets(events["visit_key"])
        )
        return np.pad(vectors, ((0, len(self.product_keys) - len(vectors)), (0, 0)))

    def _write(self, table: str, columns: dict[str, Any]) -> None:
        row_count = len(next(iter(columns.values())))
        self.warehouse.append_rows(table, {"snapshot_id": np.full(row_count, self.snapshot)} | columns)


def _renumber(keys: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The sorted distinct keys, and each key's index among them. Faster than np.unique for small integers."""
    is_present = np.bincount(keys) > 0
    return np.flatnonzero(is_present), (np.cumsum(is_present) - 1)[keys]


def _normalize(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))


def _to_lists(vectors: Vectors) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(np.ascontiguousarray(vectors, np.float32).ravel(), vectors.shape[1])
