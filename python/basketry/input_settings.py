"""The `input:` section of the recipe."""

import codecs
from typing import Literal

from pydantic import BaseModel, ConfigDict, field_validator

from basketry.database import check_has_no_password

# fmt: off
EventField = Literal[
    "user_id", "product_id", "occurred_at", "time", "order_number", "days_since_prior_order", "order_id", "session_id",
    "event_type", "quantity", "price", "line_total", "position", "channel", "weekday", "hour", "status",
    "payment_status", "line_status", "cancelled_at", "name", "category", "department", "store_id", "line_id", "version",
]
ProductField = Literal[
    "product_id", "name", "category", "department", "variant_group", "is_available", "image", "price", "cost",
]
# fmt: on
PromotionField = Literal["product_id", "starts_on", "ends_on", "kind", "reach", "discount"]
# A header; a list of headers, of which each row takes the first non-empty value; or null, to leave the field empty.
Headers = str | list[str] | None
# The inputs besides `events`. Each has a setting of this name for its source, and one ending in `_sql`.
SECONDARY_INPUTS = ("products", "users", "live", "promotions", "excluded_pairs")
# The recipe's source for an input that was passed as a DataFrame.
FRAME_PREFIX = "dataframe:"


class InputSettings(BaseModel):
    """The sources of the inputs, and the settings that can't be detected from them."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    events: list[str] = []
    sql: str | None = None
    products: str | None = None
    products_sql: str | None = None
    users: str | None = None
    users_sql: str | None = None
    live: str | None = None
    live_sql: str | None = None
    promotions: str | None = None
    promotions_sql: str | None = None
    excluded_pairs: str | None = None
    excluded_pairs_sql: str | None = None
    columns: dict[EventField, Headers] = {}
    product_columns: dict[ProductField, Headers] = {}
    user_columns: dict[Literal["user_id", "age"], Headers] = {}
    promotion_columns: dict[PromotionField, Headers] = {}
    excluded_pair_columns: dict[Literal["user_id", "product_id"], Headers] = {}
    event_types: dict[str, Literal["click", "cart", "order", "return", "ignore"]] = {}
    guest_ids: list[str] | None = None
    cancelled_statuses: list[str] = []
    sale_statuses: list[str] = []
    non_merchandise: list[str] = []
    merchandise: list[str] = []
    keep_late_events: bool = False
    encoding: str | None = None
    sheet: str | None = None
    date_order: Literal["day_first", "month_first", "year_first"] | None = None
    timezone: str | None = None
    decimal: Literal[".", ","] | None = None
    bad_rows: Literal["refuse", "set_aside"] = "refuse"

    @field_validator(
        "events", "guest_ids", "cancelled_statuses", "sale_statuses", "non_merchandise", "merchandise", mode="before"
    )
    @classmethod
    def _wrap_in_list(cls, value: object) -> object:
        return [value] if isinstance(value, str | int) else value

    @field_validator("events", *SECONDARY_INPUTS, mode="before")
    @classmethod
    def _check_sources(cls, value: object) -> object:
        for source in value if isinstance(value, list) else [value]:
            check_has_no_password(str(source))
        return value

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(codecs.lookup(name or "utf-8").name)
        except LookupError:
            raise ValueError(f"{name} is not an encoding; try utf-8, utf-16 or cp1252") from None
        return name
