"""One request's candidates, features and SQL strategy scores, as the batch's models give them to a live query."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from basketry.serve.arrays import ArrayStore, Keys, Rows, set_read_only
from basketry.serve.context import ContextModel
from basketry.serve.kernels import NO_KEYS, Floats, join_columns, mark_allowed, pivot_ranks, select_top_indices
from basketry.serve.request import CONTEXT_COLUMNS, EVENT_TYPES, Request
from basketry.serve.seeds import compute_query_context, compute_weights, read_steps

if TYPE_CHECKING:
    from basketry.serve.replay import Replay


class TaskPlan:
    """A task's declarations, with names resolved to indices."""

    def __init__(self, store: ArrayStore, task: str, replay: Replay | None) -> None:
        self.store, self.task, self.replay = store, task, replay
        self.declared: dict[str, Any] = store.manifest["tasks"][task]
        declared, sources = self.declared, store.manifest["sources"]
        self.context = {name: ContextModel(store, declared, entry) for name, entry in declared["context"].items()}
        self.quotas = np.array([declared["quotas"].get(source, 0) for source in sources])
        self.pair_sources = [
            (
                model,
                self.context[model].columns[column],
                _number_ranks(sources.index(source), declared["quotas"][source]),
            )
            for source, name in store.manifest["variables"]["pair_sources"].items()
            for model, column in [name.split(".")]
            if model in self.context and declared["quotas"].get(source)
        ]
        self.candidate_columns = [*(f"{source}_rank" for source in sources), "votes"]
        joins = defaultdict(list)
        self.replayed = {}
        for index, feature in enumerate(declared["features"]):
            if feature["origin"] == "replay":
                self.replayed[index] = feature
            else:
                column = self.get_column_index(feature["table"], feature["column"])
                joins[feature["table"], feature["key"]].append((column, index))
        self.joins = {key: np.array(columns) for key, columns in joins.items()}

    def get_column_index(self, model: str, column: str) -> int:
        if model in ("candidates", "query_context"):
            return list(self.candidate_columns if model == "candidates" else CONTEXT_COLUMNS).index(column)
        return (self.context.get(model) or self.store.tables[model]).columns[column]


class Query:
    """Arrays of products hold ascending product keys, unless a method says otherwise."""

    def __init__(self, plan: TaskPlan, request: Request, profile: int, is_control: bool) -> None:
        self.plan, self.request, self.profile, self.is_control = plan, request, profile, is_control
        self.store, self.tables = plan.store, plan.store.tables
        self.segment, self.order_count = self.tables["profiles"].get_rows(profile)[1][0].tolist()
        self.steps = read_steps(self.store, plan.declared, request, profile)
        self.seed_weights = compute_weights(self.tables["step_weights"], self.steps)
        self.seed_products = self.steps.products[: len(self.seed_weights)]
        self.purchases = self.tables["user_product_counts"].get_rows(profile)[0]
        # The model query_exclusions.
        self.exclusions = self.tables["user_exclusions"].get_rows(profile)[0]
        if plan.declared["excludes_cart"]:
            self.exclusions = merge_keys(self.exclusions, self.steps.products)
        self._rows: dict[str, Rows] = {}

    def get_rows(self, model: str, candidates: Keys | None = None) -> Rows:
        """The query's rows of a precomputed or a context model."""
        if model in self._rows:
            return self._rows[model]
        if context := self.plan.context.get(model):
            rows = context.compute_rows(self, candidates)
            if context.kind.endswith("embedding"):
                return rows
        elif model == "query_context":
            context_values = compute_query_context(self.store, self.plan.task, self.request, self.profile)
            rows = Rows(None, set_read_only(np.array([context_values], np.float32)))
        elif model == "candidates":
            rows = self._propose_candidates()
        elif (table := self.tables[model]).owner is None:
            rows = Rows(None, table.values)
        else:
            rows = Rows(*table.get_rows(self.profile if table.owner == "profile" else self.segment))
        return self._rows.setdefault(model, rows)

    def get_column(self, name: str, products: Keys) -> Floats:
        """The values of `model.column`, or NaN if the task doesn't use the model."""
        model, column = name.split(".")
        values = np.full((1, len(products)), np.nan, np.float32)
        if model in self.plan.context or model in self.store.manifest["precomputed_models"]:
            columns = np.array([[self.plan.get_column_index(model, column), 0]])
            join_columns(self.get_rows(model, products), products, columns, values)
        return values[0]  # type: ignore[no-any-return]

    def get_attribute(self, name: str, products: Keys) -> Keys:
        table = self.tables["products"]
        return table.values[:, table.columns[name]][products.astype(np.intp)]

    def is_allowed(self, products: Keys) -> NDArray[np.bool_]:
        """Whether the business rules allow each product for this query."""
        table = self.tables["products"]
        return mark_allowed(table.values, table.columns["fallback_rank"], self.exclusions, products)

    def compute_features(self, products: Keys) -> Floats:
        """By product and feature, in column-major order."""
        features = np.full((len(self.plan.declared["features"]), len(products)), np.nan, np.float32)
        lookups: dict[str | None, Keys] = {"product_key": products, None: np.zeros_like(products)}
        for (model, key), columns in self.plan.joins.items():
            if key not in lookups:
                lookups[key] = self.get_attribute(str(key), products)
            join_columns(self.get_rows(model, products), lookups[key], columns, features)
        if self.plan.replayed:
            features[list(self.plan.replayed)] = self._replay_features(products)
        return features.T

    def list_strategy_products(self, tiers: list[dict[str, float]]) -> Keys:
        """The products that strategy_scores scores."""
        keys, proposals = self.tables["profile_candidates"].get_rows(self.profile)
        parts = [self.purchases, keys[proposals[:, 0] == self.store.manifest["sources"].index("unbought")]]
        ranks, baseline = self.tables["baseline_products"].get_rows(0)
        parts.append(baseline[ranks <= self.store.manifest["settings"]["list_size"] + len(self.exclusions), 0])
        for model in {column.partition(".")[0] for tier in tiers for column in tier} & self.plan.context.keys():
            keys = self.get_rows(model).keys  # type: ignore[assignment]
            parts.append(keys)
        return merge_keys(*parts).copy()

    def compute_strategy_scores(self, tiers: list[dict[str, float]], products: Keys) -> NDArray[np.float64]:
        """The macro score_tiers."""
        scores = np.zeros(len(products))
        for level, tier in enumerate(reversed(tiers), 1):
            values = np.array([self.get_column(column, products) for column in tier], np.float64)
            is_null = np.isnan(values)
            totals = sum(
                (weight * row for weight, row in zip(tier.values(), np.where(is_null, 0, values), strict=True)), 1
            )
            scores = np.where(is_null.all(axis=0), scores, level - 1 / totals)
        return scores

    def _propose_candidates(self) -> Rows:
        """The model `candidates`, before its exclusions."""
        parts = [self.tables["shared_candidates"].get_rows(self.segment)]
        parts.append(self.tables["profile_candidates"].get_rows(self.profile))
        for model, column, ranks in self.plan.pair_sources:
            pair_keys, values = self.get_rows(model)
            assert pair_keys is not None
            best = select_top_indices(values, column, self.is_allowed(pair_keys.copy()), len(ranks))
            parts.append((pair_keys[best], ranks[: len(best)]))
        keys, proposals = map(np.concatenate, zip(*parts, strict=True))
        products, values = pivot_ranks(keys, proposals, self.plan.quotas, keys.argsort())
        return Rows(set_read_only(products), set_read_only(values))

    def _replay_features(self, products: Keys) -> Floats:
        plan, steps = self.plan, self.steps
        assert plan.replay is not None
        context = dict(zip(CONTEXT_COLUMNS, self.get_rows("query_context").values[0].tolist(), strict=True))
        query = {"query_id": self.profile + self.store.manifest["first_profile"], "task": plan.task} | context
        count = 0 if "seeds" in plan.declared["declaration"] else len(steps.products)
        keys, types, seconds_ago, dwell_seconds = (np.broadcast_to(part, len(steps.products))[:count] for part in steps)
        events = {"product_key": keys, "event_type": [EVENT_TYPES[index] for index in types]}
        events |= {"steps_ago": np.arange(count), "position": count - np.arange(count)}
        events |= {"seconds_ago": seconds_ago, "dwell_seconds": dwell_seconds}
        ranks = np.full((len(plan.candidate_columns), len(products)), np.nan, np.float32)
        join_columns(self.get_rows("candidates"), products, np.arange(len(ranks)).repeat(2).reshape(-1, 2), ranks)
        candidates = {"product_key": products} | dict(zip(plan.candidate_columns, ranks, strict=True))
        features = list(plan.replayed.values())
        slots = {entry["slot"]: self.get_attribute(entry["slot"], products) for entry in features if entry["slot"]}
        inputs: dict[str, Any] = {"cart_events": events, "candidates": candidates}
        return plan.replay.compute_features(query, inputs, {"product_key": products} | slots, features)


def _number_ranks(source: int, quota: int) -> NDArray[np.int16]:
    return np.array([(source, rank) for rank in range(1, quota + 1)], np.int16)


def merge_keys(*parts: Keys) -> Keys:
    """The distinct keys, ascending and read-only."""
    keys = np.concatenate(parts or [NO_KEYS])
    keys.sort()
    is_first = np.ones(len(keys), np.bool_)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    return set_read_only(keys[is_first])
