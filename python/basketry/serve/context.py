"""The models of _context.yml, computed for one request from their declarations."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from basketry.serve.arrays import ArrayStore, Keys, Rows, Table, set_read_only
from basketry.serve.kernels import (
    AGGREGATES,
    Floats,
    Indices,
    aggregate_ranges,
    average_vectors,
    find_keys,
    join_columns,
    select_top_indices,
)
from basketry.serve.seeds import EVENT_COLUMNS

if TYPE_CHECKING:
    from basketry.serve.query import Query

_BASKET_WEIGHTS = ("similarity", "vote", "vote_share")
_NO_SCORES: Floats = set_read_only(np.zeros((0, 0), np.float32))


class ContextModel:
    def __init__(self, store: ArrayStore, plan: Mapping[str, Any], declaration: Mapping[str, Any]) -> None:
        self.kind: str = declaration["kind"]
        self.columns = {name: index for index, name in enumerate(declaration["columns"])}
        self._tables, self._plan, self._declaration = store.tables, plan, declaration
        self._aggregates = list(declaration["columns"].values())
        self._seed_columns = [*store.tables["step_weights"].columns, *EVENT_COLUMNS]
        if self.kind in ("embedding", "user_embedding"):
            return
        name, weights = declaration["table"], self._seed_columns
        scores: list[Any] = []
        if self.kind == "cart":
            scores = [(entry["source"], entry["score"]) for entry in self._aggregates if "score" in entry]
            self._sources = {
                source: np.array(
                    [
                        (self._tables[source].columns[column], index)
                        for index, (other, column) in enumerate(scores)
                        if other == source
                    ]
                )
                for source, _ in scores
            }
            self._score_count = len(scores)
        elif self.kind != "same_product":
            self._table = store.tables[name]
            self._lines = store.tables.get(f"{name}.lines", self._table)
            scores = [(None, column) for column in self._lines.columns]
        if self.kind == "baskets":
            seed_weight = declaration["seed_weights"][plan["basket_kind"]]
            self._similarity_spec = np.array([[0, weights.index(seed_weight), self._table.columns["weight"]]])
            weights = list(_BASKET_WEIGHTS)
        self._specs = np.array([_compile_aggregate(entry, weights, scores) for entry in self._aggregates])

    def compute_rows(self, query: Query, candidates: Keys | None = None) -> Rows:
        """The model's rows for the query. Only the embedding kinds read `candidates`."""
        products, weights = query.seed_products, query.seed_weights
        paired = products[: self._plan["seed_count"]]
        match self.kind:
            case "cart" | "same_product":
                starts = np.arange(len(products))
                keys = set_read_only(np.zeros_like(products) if self.kind == "cart" else products.copy())
                scores = self._read_seed_scores(query) if self.kind == "cart" else _NO_SCORES
                return Rows(*aggregate_ranges(starts, starts + 1, keys, scores, weights, self._specs))
            case "same_group":
                return Rows(*_aggregate_owners(self._table, products, weights, self._specs))
            case "pairs":
                if key := self._declaration.get("key"):
                    # A table that isn't keyed by product is read from the last seed alone.
                    paired = weights[:1, self._seed_columns.index(key)].astype(np.int32)
                return Rows(*_aggregate_owners(self._table, paired, weights, self._specs))
            case "baskets":
                is_latest = weights[: len(paired), -1] == 1
                return self._compute_basket_rows(query, paired[is_latest], weights[: len(paired)][is_latest])
        assert candidates is not None
        values = np.empty((len(candidates), len(self.columns)), np.float32)
        for index, (name, vector) in enumerate(self._compute_vectors(query, paired)):
            values[:, index] = self._tables[f"product_vectors.{name}"].values.take(candidates, 0) @ vector
        return Rows(set_read_only(candidates.view()), set_read_only(values))

    def _read_seed_scores(self, query: Query) -> Floats:
        scores = np.full((self._score_count, len(query.seed_products)), np.nan, np.float32)
        for source, columns in self._sources.items():
            join_columns(query.get_rows(source), query.seed_products, columns, scores)
        return set_read_only(scores.T.copy())

    def _compute_vectors(self, query: Query, paired: Keys) -> Iterable[tuple[str, Floats]]:
        """For each column, an embedding and the query's vector in it, which is NaN if there is none."""
        if self.kind == "user_embedding":
            dimension = len(self._tables["product_vectors.factors"].columns)
            vectors = self._tables["user_vectors.factors"].get_rows(query.profile)[1]
            yield "factors", vectors[0] if len(vectors) else np.full(dimension, np.nan, np.float32)
            return
        for entry in self._aggregates:
            vectors, column = (
                self._tables[f"product_vectors.{entry['score']}"].values,
                self._seed_columns.index(entry["weight"]),
            )
            yield entry["score"], average_vectors(vectors, paired, query.seed_weights, column)

    def _compute_basket_rows(self, query: Query, seeds: Keys, weights: Any) -> Rows:
        if self._table.owner == "profile":
            products, lines = self._table.get_rows(query.profile)
            line_baskets = set_read_only(lines[:, self._table.columns["basket_key"]].astype(np.int32))
            starts, stops = _find_ranges(products, seeds)
            baskets, similarities = aggregate_ranges(starts, stops, line_baskets, lines, weights, self._similarity_spec)
        else:
            baskets, similarities = _aggregate_owners(self._table, seeds, weights, self._similarity_spec)
        if limit := self._declaration.get("baskets_per_neighbour", 0) * self._plan["neighbour_count"]:
            nearest = select_top_indices(similarities, 0, np.ones(len(baskets), np.bool_), limit)
            baskets, similarities = baskets[nearest], similarities[nearest]
        votes = np.empty((len(baskets), len(_BASKET_WEIGHTS)))
        votes[:, :] = similarities
        votes[:, 1] **= self._declaration["vote_exponent"]
        votes[:, 2] = votes[:, 1] / (votes[:, 1].sum() or np.nan)
        if self._table.owner != "profile":
            return Rows(*_aggregate_owners(self._lines, baskets, votes, self._specs))
        # Each line is a range of its own, with its basket's votes.
        basket_indices = find_keys(set_read_only(baskets), line_baskets.copy())
        starts = np.flatnonzero(basket_indices >= 0)
        return Rows(*aggregate_ranges(starts, starts + 1, products, lines, votes[basket_indices[starts]], self._specs))


def _compile_aggregate(entry: Mapping[str, str], weights: list[str], scores: list[Any]) -> tuple[int, int, int]:
    weight = weights.index(entry["weight"]) if "weight" in entry else -1
    score = scores.index((entry.get("source"), entry["score"])) if "score" in entry else -1
    return AGGREGATES.index(entry["aggregate"]), weight, score


def _aggregate_owners(table: Table, owners: Keys, weights: Any, specs: Indices) -> tuple[Keys, Floats]:
    # An owner beyond the last one gets an empty range.
    starts, stops = table.offsets.take(owners, mode="clip"), table.offsets.take(owners + 1, mode="clip")
    return aggregate_ranges(starts, stops, table.keys, table.values, weights, specs)


def _find_ranges(sorted_keys: Keys, lookup: Keys) -> tuple[Indices, Indices]:
    return sorted_keys.searchsorted(lookup), sorted_keys.searchsorted(lookup, "right")
