"""The campaign rules of the recipe's section `rules`. models/campaigns applies them."""

from collections.abc import Iterator
from datetime import date
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
# Each pinned product is scored for every user.
MAX_PINNED_PRODUCTS = 500


class Pin(BaseModel):
    """Both dates are inclusive, and are compared with the run's as_of."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    products: Names = []
    starts_on: date | None = None
    ends_on: date | None = None

    def list_targets(self) -> list[tuple[str, str]]:
        return [("products", product_id) for product_id in self.products]

    @model_validator(mode="after")
    def _check_entry(self) -> Self:
        if not self.list_targets():
            raise ValueError("an entry needs products, or for a boost, categories")
        if self.starts_on and self.ends_on and self.ends_on < self.starts_on:
            raise ValueError(f"ends_on {self.ends_on} is before starts_on {self.starts_on}")
        return self


class Boost(Pin):
    categories: Names = []
    factor: float = Field(ge=0.001, le=1000)

    def list_targets(self) -> list[tuple[str, str]]:
        return [*super().list_targets(), *(("categories", name) for name in self.categories)]


class CampaignRules(BaseModel):
    boosts: list[Boost] = []
    pins: list[Pin] = []
    revenue_weight: float | None = Field(default=None, ge=0, le=1)
    margin_weight: float | None = Field(default=None, ge=0, le=1)
    recent_purchase_days: int | None = Field(default=None, ge=1, le=100_000)
    rotate_after_runs: int | None = Field(default=None, ge=1, le=100_000)
    reason_templates: dict[str, Annotated[str, Field(min_length=1, max_length=500)]] = {}

    @model_validator(mode="after")
    def _check_rules(self) -> Self:
        if self.revenue_weight is not None and self.margin_weight is not None:
            raise ValueError("set revenue_weight or margin_weight, not both")
        if (count := sum(len(pin.products) for pin in self.pins)) > MAX_PINNED_PRODUCTS:
            raise ValueError(f"pins has {count:,} products, and may have at most {MAX_PINNED_PRODUCTS}")
        return self

    def list_campaign_rules(self) -> list[str]:
        """The settings in use that change a list's products or their order."""
        return [name for name in CampaignRules.model_fields if name != "reason_templates" and getattr(self, name)]

    def generate_nested_rows(self) -> Iterator[tuple[str, str]]:
        """Rows of the table `recipe`. Each product or category of a boost or a pin is numbered from 1."""
        yield from (("campaign_rules", name) for name in self.list_campaign_rules())
        yield from ((f"reason_templates.{code}", text) for code, text in self.reason_templates.items())
        for rule, entries in (("boosts", self.boosts), ("pins", self.pins)):
            targets = [(entry, target) for entry in entries for target in entry.list_targets()]
            for number, (entry, target) in enumerate(targets, 1):
                fields = entry.model_dump(exclude={"products", "categories"}, exclude_none=True)
                yield from ((f"{rule}.{number}.{name}", str(value)) for name, value in (target, *fields.items()))
