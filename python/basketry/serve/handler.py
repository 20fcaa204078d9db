"""The request path that Python's API, the command line and HTTP share."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.errors import UsageError
from basketry.identifiers import normalise_user_id
from basketry.serve.arrays import FORMAT_VERSION, ArrayStore, hash_text
from basketry.serve.kernels import Floats
from basketry.serve.query import Query, TaskPlan, merge_keys
from basketry.serve.ranking import ListRanker, Selection, find_groups
from basketry.serve.reasons import ReasonFormatter
from basketry.serve.request import RELATION_REASONS, RankedList, Recommendation, Request, RequestError
from basketry.training.model import Member, Model

_RELATED_SIZE = 10
_RELATED_SPEC = {"scope": "all", "is_varied": False}


class Explanation(NamedTuple):
    """`values` and `contributions` are by product and feature. A product's contributions sum to score - baseline."""

    products: list[Recommendation]
    features: list[str]
    values: Floats
    contributions: NDArray[np.float64]
    baseline: float

    def sort_features(self, product_index: int) -> NDArray[np.intp]:
        """The features' indices, from the largest contribution to the smallest."""
        return np.argsort(-np.abs(self.contributions[product_index]), kind="stable")


class RequestHandler:
    """Answers from one run's arrays and rankers. It is immutable, so threads can share it."""

    def __init__(self, run_id: str, serving: Path, model: Model, task_order: list[str]) -> None:
        self.run_id, self._model = run_id, model
        self._store = store = ArrayStore(serving)
        if store.manifest["format_version"] > FORMAT_VERSION:
            raise UsageError(f"{serving} has format version {store.manifest['format_version']}. Upgrade Basketry.")
        replay = None
        if store.manifest["replay"]:
            from basketry.serve.replay import Replay

            replay = Replay(serving, store.manifest["replay"])
        tasks = dict.fromkeys([*task_order, *store.manifest["tasks"]])
        self.plans = {task: TaskPlan(store, task, replay) for task in tasks if task in store.manifest["tasks"]}
        self._formatter = ReasonFormatter(store)

    def get_list(self, request: Request) -> RankedList:
        """The requested list, by default the task's first."""
        ranker = self._create_ranker(request)
        return self._make_list(ranker, self._get_list_spec(ranker))

    def get_lists(self, request: Request) -> list[RankedList]:
        """The requested list, by default all of the task's."""
        ranker = self._create_ranker(request)
        specs = [self._get_list_spec(ranker)] if request.list_name else ranker.query.plan.declared["lists"].values()
        return [self._make_list(ranker, spec) for spec in specs]

    def explain_list(self, request: Request) -> Explanation:
        ranker = self._create_ranker(request)
        spec = self._get_list_spec(ranker)
        if (
            ranker.get_tiers(spec) is not None
            or spec["head"] not in ranker.model.heads
            or spec["strategy"] == "last_order"
        ):
            raise UsageError(f"This {spec['list']} list comes from an SQL strategy, so no ranker explains it.")
        selection = ranker.select_list(spec)
        selection = Selection(*(part[selection.products > 0] for part in selection))
        if not len(selection.products):
            raise UsageError("That list is empty, so there is nothing to explain.")
        products = merge_keys(selection.products).copy()
        features, rows = ranker.get_features(products), products.searchsorted(selection.products)
        baselines, contributions = zip(
            *(_explain_member(member, features) for member in ranker.get_members(spec)), strict=True
        )
        described = self._formatter.format_list(
            ranker.query, selection, self._formatter.find_reasons(ranker.query, selection.products)
        )
        mean = np.mean(contributions, axis=0)
        return Explanation(described, ranker.model.features, features[rows], mean[rows], float(np.mean(baselines)))

    def get_related(
        self, product_id: str, relation: str | None = None, size: int | None = None
    ) -> list[Recommendation]:
        """The rows of related_products, by default of the product's first relation that has any.

        A product without any gets the best-sellers of its category, and then those of the shop.
        """
        if relation not in (None, *RELATION_REASONS):
            raise RequestError(
                "relation", f'There is no relation "{relation}". Choose from {", ".join(RELATION_REASONS)}.'
            )
        ranker, size = self._create_ranker(Request(exclude=[product_id])), size or _RELATED_SIZE
        query, relations = ranker.query, list(RELATION_REASONS)
        key = query.tables["product_ids"].get_id_values([product_id])
        others, values = query.tables["related_products"].get_rows(key.item())
        index = relations.index(relation) if relation else int(values[:, 0].min(initial=len(relations)))
        rows = np.flatnonzero(values[:, 0] == index)
        rows = rows[values[rows, 1].argsort()][:size]
        products, scores = others[rows], values[rows, 2]
        if not len(rows):
            groups = (query.get_attribute("category", key).item(), 0)
            keys = (key for group in groups for key in ranker.select_fallback(_RELATED_SPEC, size, [group]).tolist())
            products = np.array(list(dict.fromkeys(keys))[:size], np.int32)
            scores = np.zeros(len(products), np.float32)
        code = RELATION_REASONS[relations[index]] if len(rows) else None
        reasons = (
            [(self._formatter.codes[code], key.item(), 0)] * len(rows)
            if code
            else self._formatter.find_reasons(query, products)
        )
        return self._formatter.format_list(query, Selection(products, scores, np.full(len(products), np.nan)), reasons)

    def is_known_user(self, user_id: str) -> bool:
        return bool(self._store.tables["user_ids"].find_ids([normalise_user_id(user_id)])[0] >= 0)

    def is_known_product(self, product_id: str) -> bool:
        return bool(self._store.tables["product_ids"].get_id_values([product_id]).any())

    def is_known_category(self, name: str) -> bool:
        return bool(len(find_groups(self._store, [name])))

    def warm_up(self) -> None:
        """Load or compile every kernel, so that no request waits for one."""
        product_id = self._store.strings["product_id"][1]
        for task, plan in self.plans.items():
            self.get_lists(
                Request(task=task, cart=[product_id] if plan.declared["is_live"] else (), exclude=[product_id])
            )

    def _create_ranker(self, request: Request) -> ListRanker:
        plan, profile, is_control = self._select_plan(request), 0, False
        if user_id := normalise_user_id(request.user_id or ""):
            profile = self._store.tables["user_ids"].get_id_values([user_id]).item()
            # The same rule as the macro is_in_control_group.
            share, salt = (self._store.manifest["settings"][name] for name in ("control_share", "experiment_salt"))
            is_control = share > 0 and int(hash_text(f"{salt}:{user_id}")[:7], 16) < share * 16**7
        return ListRanker(Query(plan, request, profile, is_control), self._model.tasks[plan.task])

    def _select_plan(self, request: Request) -> TaskPlan:
        """The requested task, or else the first that takes the request's events and has its list."""
        if request.task is not None and request.task not in self.plans:
            raise RequestError(
                "task", f'The current run has no task "{request.task}" with lists. Choose from {", ".join(self.plans)}.'
            )
        tasks = [request.task] if request.task else list(self.plans)
        if field := "session" if request.session else "cart" if request.cart else None:
            available, tasks = tasks, [task for task in dict.fromkeys([field, "session"]) if task in tasks]
            if not tasks:
                raise RequestError(
                    field, f"The task is {' or '.join(available)}. A {field} needs a run made with --task {field}."
                )
        plans = [self.plans[task] for task in tasks]
        return next((plan for plan in plans if request.list_name in plan.declared["lists"]), plans[0])

    def _get_list_spec(self, ranker: ListRanker) -> dict[str, Any]:
        lists: dict[str, dict[str, Any]] = ranker.query.plan.declared["lists"]
        name = ranker.request.list_name or next(iter(lists))
        if name not in lists:
            raise RequestError("list", f'There is no list "{name}" here. Choose from {", ".join(sorted(lists))}.')
        return lists[name]

    def _make_list(self, ranker: ListRanker, spec: dict[str, Any]) -> RankedList:
        selection = ranker.select_list(spec)
        reasons = self._formatter.find_reasons(ranker.query, selection.products)
        return RankedList(spec["task"], spec["list"], self._formatter.format_list(ranker.query, selection, reasons))


def _explain_member(member: Member, features: Floats) -> tuple[float, NDArray[np.float64]]:
    """The calibrated baseline, and the contributions scaled by the calibrator's slope from it to each row's score."""
    scores = member.ranker.score(features).astype(np.float64)
    contributions = member.ranker.compute_contributions(features).astype(np.float64)
    baseline = float(np.mean(scores - contributions.sum(axis=1)))
    distances = np.where(np.abs(scores - baseline) < 1e-6, 1e-6, scores - baseline)
    calibrated_baseline = member.calibrator.to_log_odds([baseline]).item()
    slopes = (member.calibrator.to_log_odds(baseline + distances) - calibrated_baseline) / distances
    return calibrated_baseline, contributions * slopes[:, None]
