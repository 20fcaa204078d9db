"""One request's rows of cart_events, seed_products and query_context."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.serve.arrays import ArrayStore, Keys, Table
from basketry.serve.request import EVENT_TYPES, Event, Request, to_timestamp_ms

# The weights that come from the events. They follow the columns of step_weights.
EVENT_COLUMNS = ("position", "seconds_ago", "dwell_seconds", "is_latest")
_DAY_MS, _HOUR_MS = 86_400_000, 3_600_000
_CART, _ORDER = EVENT_TYPES.index("cart"), EVENT_TYPES.index("order")


class Steps(NamedTuple):
    """Events, the latest first. A type is an index into EVENT_TYPES."""

    products: Keys
    types: NDArray[np.int64] | int
    seconds_ago: NDArray[np.float32] | float = np.nan
    dwell_seconds: NDArray[np.float32] | float = np.nan


def read_steps(store: ArrayStore, plan: Mapping[str, Any], request: Request, profile: int) -> Steps:
    """As cart_steps, session_steps or the task's `seeds` model gives them. Unknown products are left out."""
    if "seeds" in plan["declaration"]:
        return Steps(store.tables[f"{plan['task']}.seeds"].get_rows(profile)[1][:, 0].copy(), _ORDER)
    product_ids = store.tables["product_ids"]
    if plan["basket_kind"] == "order":
        keys = [key for key in dict.fromkeys(product_ids.get_id_values(request.cart).tolist()) if key]
        return Steps(np.array((keys if store.manifest["settings"]["knows_order"] else sorted(keys))[::-1], "i4"), _CART)
    last_timestamp = request.session[-1].occurred_at if request.session else None
    events = [*request.session, *(Event(product_id, "cart", last_timestamp) for product_id in request.cart)]
    products = product_ids.get_id_values(event.product_id for event in events)
    types = np.array([EVENT_TYPES.index(event.event_type) for event in events], np.int64)
    timezone = store.manifest["timezone"]
    timestamps = [event.occurred_at or request.at for event in events]
    times = np.array(
        [np.nan if timestamp is None else to_timestamp_ms(timestamp, timezone) for timestamp in timestamps]
    )
    order = np.flatnonzero(products)
    if not (store.manifest["settings"]["knows_order"] or request.cart) and all(event.occurred_at for event in events):
        # Where the input has no positions, the batch breaks ties of time by funnel stage and product.
        order = order[np.lexsort((products[order], types[order], times[order]))]
    elif not np.isnan(times).any():
        order = order[times[order].argsort(kind="stable")]
    order = order[::-1]
    times = times[order]
    dwell_ms = np.concatenate([[np.nan], times[:-1] - times[1:]])[: len(times)]
    return Steps(
        products[order], types[order], ((times[:1] - times) / 1000).astype("f4"), (dwell_ms / 1000).astype("f4")
    )


def compute_weights(step_weights: Table, steps: Steps) -> NDArray[np.float64]:
    """One row for each seed, which are the latest steps, with the columns of step_weights and EVENT_COLUMNS."""
    size = min(len(steps.products), len(step_weights.offsets) - 2)
    parts: tuple[Any, ...] = steps[1:]
    types, seconds_ago, dwell_seconds = (part[:size] if isinstance(part, np.ndarray) else part for part in parts)
    steps_ago, seen = np.arange(size), dict[int, int]()
    weights = np.empty((size, len(step_weights.columns) + len(EVENT_COLUMNS)))
    weights[:, :-4] = step_weights.get_rows(size)[1][steps_ago * len(EVENT_TYPES) + types]
    weights[:, -4] = len(steps.products) - steps_ago
    weights[:, -3] = seconds_ago
    weights[:, -2] = dwell_seconds
    keys = steps.products[:size].tolist()
    weights[:, -1] = [1 if seen.setdefault(key, index) == index else np.nan for index, key in enumerate(keys)]
    return weights


def compute_query_context(store: ArrayStore, task: str, request: Request, profile: int) -> list[float]:
    """The values of CONTEXT_COLUMNS, as the task's queries model gives them to a live query."""
    settings, elapsed_days = store.manifest["settings"], np.nan
    timestamp_ms = None if request.at is None else to_timestamp_ms(request.at, store.manifest["timezone"])
    if settings["is_dated"]:
        day = settings["as_of_day"] if timestamp_ms is None else timestamp_ms // _DAY_MS
        elapsed_days = min(max(day - settings["as_of_day"], 0), settings["period_days"] - 1)
    if task != "next_basket":
        return [elapsed_days if task == "cart" else np.nan, np.nan, np.nan]
    # The order that --live announced for this user.
    announced = store.tables[f"{task}.context"].get_rows(profile)[1]
    if timestamp_ms is None and len(announced) and profile:
        return list(announced[0].tolist())
    elapsed_days = elapsed_days if settings["knows_gap"] else np.nan
    if timestamp_ms is None or not settings["knows_hour"]:
        return [elapsed_days, np.nan, np.nan]
    return [elapsed_days, (timestamp_ms // _DAY_MS + 4) % 7, timestamp_ms // _HOUR_MS % 24]
