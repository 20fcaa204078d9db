"""The HTTP API's parameters, responses and limits."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

MAX_BODY_BYTES = 256 * 1024
MAX_EVENTS = 500
MAX_PRODUCTS = 1000
MAX_CATEGORIES = 50

Size = Annotated[int | None, Field(ge=1, le=MAX_PRODUCTS)]


class _Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class SessionStep(_Parameters):
    product_id: str
    event_type: Literal["click", "cart", "order"] = "click"
    occurred_at: datetime | None = None

    @model_validator(mode="before")
    @classmethod
    def convert_short_form(cls, value: Any) -> Any:
        """A step may also be a product id, or an array of these fields."""
        if isinstance(value, list) and len(value) <= len(cls.model_fields):
            return dict(zip(cls.model_fields, value, strict=False))
        return {"product_id": value} if isinstance(value, str | int) else value


class _RecommendParameters(_Parameters):
    user_id: str | None = Field(default=None, description="An unknown user gets the list of a user without history.")
    cart: list[str] = Field(default=[], max_length=MAX_EVENTS, description="The cart's products, in the order added.")
    at: datetime | None = Field(default=None, description="When the cart was opened. Default: the run's as-of day.")
    task: str | None = Field(
        default=None, description="Default: cart for a cart, session for a session, or the first task."
    )
    list_name: str | None = Field(default=None, alias="list", description="Default: top, or for a session click.")
    size: Size = Field(default=None, description="Default: the recipe's list_size, or all of `candidates`.")
    exclude: list[str] = Field(default=[], max_length=MAX_PRODUCTS, description="Products to leave out.")
    exclude_session: bool = Field(default=False, description="Leave out the products of `session` and `cart`.")
    categories: list[str] = Field(
        default=[], max_length=MAX_CATEGORIES, description="Only these categories or departments."
    )
    candidates: list[str] | None = Field(default=None, max_length=MAX_PRODUCTS, description="Rank only these products.")


class RecommendQuery(_RecommendParameters):
    session: list[str] = Field(default=[], max_length=MAX_EVENTS, description="The products clicked so far, in order.")


class RecommendBody(_RecommendParameters):
    session: list[SessionStep] = Field(
        default=[], max_length=MAX_EVENTS, description="Steps, or the ids of clicked products."
    )


class RelatedQuery(_Parameters):
    product_id: str
    relation: Literal["bought_together", "viewed_together", "added_next", "substitute", "similar"] | None = Field(
        default=None, description="Default: the first of these that the product has."
    )
    size: Size = Field(default=None, description="Default: 10.")


class Product(BaseModel):
    product_id: str | None = Field(description='Null for the label "None" of a reorder set.')
    name: str | None
    score: float
    probability: float | None
    reason: str
    reason_code: str
    reason_parameters: dict[str, str | int] = Field(description="The values of the reason's template.")
    usual_quantity: float | None = Field(description="The user's median quantity. Null for a product never bought.")


class Health(BaseModel):
    run_id: str


class ProductList(Health):
    products: list[Product]


class Error(BaseModel):
    error: str
    field: str | None = Field(description="The parameter or header at fault.")
