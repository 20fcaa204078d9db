"""A request and its response, independent of Python's API, the command line and HTTP."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from basketry.errors import UsageError

EVENT_TYPES = ("click", "cart", "order")
# The columns of query_context.
CONTEXT_COLUMNS = ("elapsed_days", "weekday", "hour")
# The relations of related_products, each with its reason code. Without one, the related product's own applies.
RELATION_REASONS = {
    "bought_together": "bought_together",
    "viewed_together": "viewed_together",
    "added_next": "bought_together",
    "substitute": None,
    "similar": None,
}
_EPOCH = datetime(1970, 1, 1)


class RequestError(UsageError):
    """A parameter has an invalid value."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


class Event(NamedTuple):
    product_id: str
    event_type: str = "click"
    occurred_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Request:
    user_id: str | None = None
    cart: Sequence[str] = ()
    session: Sequence[Event] = ()
    at: datetime | None = None
    task: str | None = None
    list_name: str | None = None
    size: int | None = None
    exclude: Sequence[str] = ()
    categories: Sequence[str] = ()
    candidates: Sequence[str] | None = None
    exclude_session: bool = False

    @property
    def is_plain(self) -> bool:
        """Whether it names a user and at most a task."""
        parameters = (self.cart, self.session, self.at, self.list_name, self.size, self.exclude, self.categories)
        return bool(self.user_id) and not any(parameters) and self.candidates is None


class Recommendation(NamedTuple):
    """In a `reorder` set, a product_id of None is the label "None"."""

    product_id: str | None
    name: str | None
    score: float
    probability: float | None
    reason: str
    reason_code: str
    reason_parameters: Mapping[str, str | int]
    usual_quantity: float | None


class RankedList(NamedTuple):
    task: str
    name: str
    products: list[Recommendation]


def create_request(user_id: object = None, session: Iterable[Any] = (), **parameters: Any) -> Request:
    """Validate the arguments of Python's API. Ids may be numbers, and a session's steps products or tuples."""
    for field in ("cart", "exclude", "categories", "candidates"):
        if parameters.get(field) is None:
            parameters.pop(field, None)
        else:
            parameters[field] = [str(item) for item in _convert_to_list(field, parameters[field])]
    size = parameters.get("size")
    if size is not None and not (hasattr(size, "__index__") and size >= 1):
        raise RequestError("size", f"size is {size!r}, and must be an integer of at least 1.")
    parameters["at"] = _check_timestamp("at", parameters.get("at"))
    events = [_create_event(step) for step in _convert_to_list("session", () if session is None else session)]
    return Request(None if user_id is None else str(user_id), session=events, **parameters)


def to_timestamp_ms(timestamp: datetime, timezone: str | None) -> int:
    """Milliseconds since 1970 on the shop's clock. A time with an offset is moved to `timezone`, if there is one."""
    utc_offset = timestamp.utcoffset()
    elapsed = timestamp.replace(tzinfo=None) - _EPOCH
    if timezone and utc_offset is not None and date.min.year < timestamp.year < date.max.year:
        elapsed = timestamp.astimezone(ZoneInfo(timezone)).replace(tzinfo=None) - _EPOCH
    return elapsed // timedelta(milliseconds=1)


def _convert_to_list(field: str, values: object) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise RequestError(field, f"{field} must be a list, not one {type(values).__name__} value.")
    return list(values)


def _create_event(step: Any) -> Event:
    parts = list(step) if isinstance(step, Iterable) and not isinstance(step, str) else [step]
    if not 1 <= len(parts) <= len(Event._fields):
        raise RequestError("session", "A step of session is a product, or a tuple of product, event type and time.")
    product_id, event_type, occurred_at = Event(*parts)
    if event_type not in EVENT_TYPES:
        raise RequestError("session", f'There is no event type "{event_type}". Choose click, cart or order.')
    return Event(str(product_id), event_type, _check_timestamp("session", occurred_at))


def _check_timestamp(field: str, value: object) -> datetime | None:
    # NaT differs from itself.
    if value is None or value != value:
        return None
    try:
        return value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
    except ValueError:
        raise RequestError(field, f'{field} has the time "{value}". Write it as 2024-03-31T14:05:00.') from None
