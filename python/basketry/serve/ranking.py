"""From a query to one of its lists: the pool of products, the filters, the scores and the cut."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.serve.arrays import ArrayStore, Keys
from basketry.serve.campaigns import sort_by_campaign_rules
from basketry.serve.kernels import NO_KEYS, Floats, find_keys
from basketry.serve.query import Query, merge_keys
from basketry.training.calibration import sigmoid
from basketry.training.model import GATED_ENSEMBLE, Member, TaskModel
from basketry.training.reorder_sets import Repeats
from basketry.training.selection import select_top_rows

# A list that its filters leave short is filled from this many best-sellers that pass them.
_FALLBACK_DEPTH = 1000
_GROUP_SLOTS = ("category", "department")

type ListSpec = Mapping[str, Any]


class Selection(NamedTuple):
    """A list, best first."""

    products: Keys
    scores: NDArray[Any]
    probabilities: NDArray[Any]


def find_groups(store: ArrayStore, names: Sequence[str]) -> Keys:
    """The keys of the categories and departments that have these names."""
    groups = store.tables["group_ids"].get_id_values(f"{slot}:{name}" for slot in _GROUP_SLOTS for name in names)
    return merge_keys(groups[groups > 0])


class ListRanker:
    def __init__(self, query: Query, model: TaskModel) -> None:
        self.query, self.model, self.request = query, model, query.request
        self.settings = query.store.manifest["settings"]
        request, product_ids = query.request, query.tables["product_ids"]
        excluded = [*request.exclude]
        if request.exclude_session:
            excluded += [*request.cart, *(event.product_id for event in request.session)]
        self._excluded = merge_keys(product_ids.get_id_values(excluded)) if excluded else NO_KEYS
        self._requested = (
            None if request.candidates is None else merge_keys(product_ids.get_id_values(request.candidates))
        )
        self._has_campaign_rules = "product_adjustments" in query.tables and not query.is_control
        self._features: dict[bytes, Floats] = {}

    def select_list(self, spec: ListSpec) -> Selection:
        if spec["is_set"]:
            return self._select_set(spec)
        query, tiers, list_size = self.query, self.get_tiers(spec), self.settings["list_size"]
        if self._requested is not None:
            return self._rank_products(spec, self._requested, self.request.size or len(self._requested))
        size = self.request.size or list_size
        pool = query.get_rows("candidates").keys if tiers is None else query.list_strategy_products(tiers)
        assert pool is not None
        if self._has_campaign_rules:
            pool = merge_keys(pool, query.tables["campaign_candidates"].keys)
        selection = self._rank_products(spec, pool, size)
        is_filtered = len(self._excluded) or self.request.categories or self.request.cart or size > list_size
        if len(selection.products) < size and is_filtered:
            return self._rank_products(spec, merge_keys(pool, self.select_fallback(spec, size)), size)
        return selection

    def get_tiers(self, spec: ListSpec) -> list[dict[str, float]] | None:
        """The tiers of the SQL strategy that strategy_assignments gives this list, or None if rankers make it."""
        manifest, strategy = self.query.store.manifest, spec["strategy"]
        if self.query.is_control and not spec["is_set"]:
            strategy = "best_sellers"
        elif strategy == GATED_ENSEMBLE and self.query.order_count <= manifest["max_cold_start_orders"]:
            strategy = "cold_start"
        return manifest["variables"]["strategies"].get(strategy, {}).get("tiers")  # type: ignore[no-any-return]

    def get_members(self, spec: ListSpec) -> list[Member]:
        head = self.model.heads[spec["head"]]
        return [head.members[name] for name in head.list_members(spec["strategy"])]

    def get_features(self, products: Keys) -> Floats:
        """At least two rows: Numba would compile the rankers' kernels again for one, which is row-major too."""
        if (key := products.tobytes()) not in self._features:
            features = self.query.compute_features(products)
            self._features[key] = np.asfortranarray(features.repeat(2, 0)) if len(products) == 1 else features
        return self._features[key]

    def select_fallback(self, spec: ListSpec, size: int, groups: list[int] | None = None) -> Keys:
        """The best-sellers that pass the filters and the business rules, best first."""
        query = self.query
        if spec["scope"] == "repeat":
            return query.purchases
        depth = max(_FALLBACK_DEPTH, size) + len(self._excluded) + len(query.exclusions) + len(query.purchases)
        groups = groups or (self._groups.tolist() if self.request.categories else [0])
        parts = [query.tables["fallback_products"].get_rows(group)[1][:depth, 0] for group in groups]
        products = merge_keys(*parts).copy()
        products = products[query.get_attribute("fallback_rank", products).argsort()[:depth]]
        products = products[self._pass_filters(spec, products)]
        return products[self._apply_diversity_rules(spec, products, size)]

    @cached_property
    def _groups(self) -> Keys:
        return find_groups(self.query.store, self.request.categories)

    def _pass_filters(self, spec: ListSpec, products: Keys) -> NDArray[np.bool_]:
        query = self.query
        is_kept = query.is_allowed(products)
        if spec["scope"] != "all":
            is_kept &= (find_keys(query.purchases, products) >= 0) == (spec["scope"] == "repeat")
        if len(self._excluded):
            is_kept &= find_keys(self._excluded, products) < 0
        if self._requested is not None:
            is_kept &= find_keys(self._requested, products) >= 0
        if self.request.categories:
            matches = [find_keys(self._groups, query.get_attribute(slot, products)) >= 0 for slot in _GROUP_SLOTS]
            is_kept &= np.any(matches, axis=0)
        return is_kept

    def _rank_products(self, spec: ListSpec, pool: Keys, size: int) -> Selection:
        products = pool[self._pass_filters(spec, pool.copy())]
        scores: NDArray[Any]
        if (tiers := self.get_tiers(spec)) is not None or not len(products):
            scores = self.query.compute_strategy_scores(tiers or [], products)
            probabilities = np.full(len(products), np.nan)
        else:
            scores, probabilities = self._predict(spec, products)
        if self._has_campaign_rules:
            order = sort_by_campaign_rules(self.query, spec["list"], products, scores, tiers is not None)
        else:
            order = (-scores).argsort(kind="stable")
        order = order[self._apply_diversity_rules(spec, products[order], size)]
        return Selection(products[order], scores[order].astype(np.float32), probabilities[order])

    def _apply_diversity_rules(self, spec: ListSpec, products: Keys, size: int) -> NDArray[np.int64]:
        """The indices of the first `size` of these ordered products that the variant and category rules keep."""
        count, settings = len(products), self.settings
        if not spec["is_varied"]:
            return np.arange(min(size, count))
        return select_top_rows(
            np.zeros(count, np.float32),
            np.array([0, count]),
            np.ones(count, np.bool_),
            self.query.get_attribute("variant_key", products),
            self.query.get_attribute("category_key", products),
            int(min(size, count)),
            int(settings["one_per_variant_group"]),
            settings["max_per_category"] or 0,
        )[0]

    def _predict(self, spec: ListSpec, products: Keys) -> tuple[Floats, Floats]:
        features, members = self.get_features(products), self.get_members(spec)
        total = sum(member.predict_log_odds(features) for member in members)
        scores = np.asarray(total / len(members), np.float32)[: len(products)]
        declaration = self.query.plan.declared["declaration"]
        scale = 1.0 if declaration.get("has_probabilities", True) else np.nan
        if declaration.get("activity") == "any_purchase":
            scale = self._predict_activity(features)
        return scores, (sigmoid(scores.astype(np.float64)) * scale).astype(np.float32)

    def _predict_activity(self, features: Floats) -> float:
        if self.model.activity is None:
            return 1.0
        columns = [self.model.features.index(name) for name in self.model.activity_features]
        rows = np.ascontiguousarray(features[:2, columns])
        return float(sigmoid(self.model.activity.predict_log_odds(rows))[0])

    def _select_set(self, spec: ListSpec) -> Selection:
        """The batch's own set, less what the filters remove. Product 0 is the label "None"."""
        products, values = self.query.tables[f"{self.query.plan.task}.{spec['list']}"].get_rows(self.query.profile)
        order = values[:, 0].argsort()
        selection = Selection(products[order], values[order, 1], values[order, 2])
        if not len(products) and spec["metric"] == "f1":
            selection = self._compute_reorder_set(spec)
        is_restricted = self._requested is not None or bool(self.request.categories)
        is_kept = np.where(selection.products > 0, self._pass_filters(spec, selection.products), not is_restricted)
        return Selection(*(part[is_kept][: self.request.size] for part in selection))

    def _compute_reorder_set(self, spec: ListSpec) -> Selection:
        """For a user whom the batch had no query for."""
        pool = self.query.get_rows("candidates").keys
        assert pool is not None
        products = pool[self.query.is_allowed(pool.copy()) & (find_keys(self.query.purchases, pool.copy()) >= 0)]
        if not len(products) or spec["head"] not in self.model.heads:
            return Selection(np.zeros(1, np.int32), np.ones(1, np.float32), np.full(1, np.nan))
        rows = {"query_id": np.zeros_like(products), "product_key": products, "is_repeat": products > 0}
        repeats = Repeats.from_candidates(rows, self._predict(spec, products)[1])
        activity = np.array([self._predict_activity(self.get_features(products))])
        none_probabilities = repeats.estimate_none(activity, self.model.none_weight)
        entries = repeats.to_entries(*repeats.select_by_expected_f1(none_probabilities), none_probabilities)
        return Selection(entries["product_key"], entries["score"], entries["probability"])
