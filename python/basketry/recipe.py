"""The recipe, `basketry.yml`: a workspace's inputs, task and rules."""

from collections.abc import Iterator
from datetime import date
from difflib import get_close_matches
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails

from basketry.campaign_settings import Boost, CampaignRules, Names
from basketry.database import check_has_no_password
from basketry.errors import UsageError
from basketry.identifiers import normalise_user_id
from basketry.input_settings import InputSettings

FORMAT_VERSION = 1
TABLE_NAME_PATTERN = r"^([A-Za-z_][A-Za-z0-9_]{0,49}\.)?[A-Za-z_][A-Za-z0-9_]{0,49}$"
Task = Literal["next_period", "next_basket", "cart", "session", "forecast"]
Engine = Literal["duckdb", "spark"]
Extra = Literal["baselines", "embeddings", "markov", "neighbours", "rules"]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Rules(_Section, CampaignRules):
    """What may be suggested. A setting left at None takes its default from the `settings` model."""

    blocked_products: Names = []
    blocked_categories: Names = []
    unsold_days: int | None = Field(default=None, ge=1, le=100_000)
    one_per_variant_group: bool | None = None
    max_per_category: int | None = Field(default=None, ge=1, le=100_000)


class Training(_Section):
    rankers: list[str] | None = None
    # Each ranker's hyperparameters.
    parameters: dict[str, dict[str, Any]] = {}
    # The strategy to publish: one for every list that has it, or one for each list named.
    strategy: str | dict[str, str] | None = None
    extras: list[Extra] = []
    candidates: int | None = Field(default=None, ge=20, le=5000)
    test_periods: int | None = Field(default=None, ge=1, le=52)
    train_periods: int | None = Field(default=None, ge=1, le=200)
    # None refits only the rankers that are cheap to fit.
    refit: bool | None = None
    refit_for_test: bool = False
    cold_start_gate: Literal["auto", "always", "never"] = "never"
    last_order_as_cart: bool | None = None

    def list_extras(self) -> list[str]:
        """The cold-start gate ranks by association rules."""
        return sorted({*self.extras, *(() if self.cold_start_gate == "never" else ["rules"])})


class History(_Section):
    """Limits on the runs that are retained whole."""

    max_runs: int = Field(default=7, ge=1, le=100_000)
    max_disk_gb: float = Field(default=20, gt=0)


class Destination(_Section):
    """The database table that receives the lists of every run that is published."""

    url: str
    table: str = Field(pattern=TABLE_NAME_PATTERN)

    @model_validator(mode="before")
    @classmethod
    def _check_url(cls, value: object) -> object:
        check_has_no_password(str(value.get("url") if isinstance(value, dict) else value))
        return value


class Retrain(_Section):
    """When `refresh` trains new rankers."""

    after_days: int | None = Field(default=None, ge=1, le=100_000)
    below_backtest: bool = False


class Recipe(_Section):
    format_version: int = Field(default=FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    task: Task | list[Task] | None = None
    engine: Engine = "duckdb"
    input: InputSettings = InputSettings()
    as_of: date | None = None
    horizon_days: int | None = Field(default=None, ge=1, le=366)
    forecast_days: int | None = Field(default=None, ge=1, le=3660)
    list_size: int | None = Field(default=None, ge=1, le=500)
    due_probability: float | None = Field(default=None, gt=0, lt=1)
    control_share: float | None = Field(default=None, ge=0, lt=1)
    experiment_salt: str | None = Field(default=None, min_length=1, max_length=200)
    max_age_days: float | None = Field(default=None, gt=0, le=100_000)
    max_input_drop: float = Field(default=0.2, ge=0, le=1)
    memory_gb: float | None = Field(default=None, ge=1, le=1_000_000)
    opted_out_users: list[str] = []
    audience_products: Names = []
    audience_size: int = Field(default=200, ge=1, le=1_000_000_000)
    rules: Rules = Rules()
    training: Training = Training()
    history: History = History()
    destination: Destination | None = None
    retrain: Retrain = Retrain()

    @field_validator("task", mode="before")
    @classmethod
    def _normalize_tasks(cls, value: object) -> object:
        if not isinstance(value, list | tuple):
            return value
        names = list(dict.fromkeys(map(str, value)))
        return names if len(names) > 1 else next(iter(names), None)

    @field_validator("opted_out_users", mode="before")
    @classmethod
    def _normalize_user_ids(cls, value: object) -> object:
        values = [value] if isinstance(value, str) else value
        if not isinstance(values, list):
            return values
        return [normalise_user_id(item) if isinstance(item, str) else item for item in values]

    @property
    def tasks(self) -> list[Task]:
        """Empty until the recipe names a task or a load has chosen one."""
        return [self.task] if isinstance(self.task, str) else list(self.task or ())

    def list_sql_rows(self) -> Iterator[tuple[str, str]]:
        """The settings as rows of the warehouse's `recipe` table. A list gives one row for each item."""
        unused = {"engine", "history", "retrain", "destination", "max_input_drop", "audience_products", "audience_size"}
        top = self.model_dump(exclude={"input", "rules", "training", *unused})
        training = self.training.model_dump(
            include={"candidates", "test_periods", "train_periods", "last_order_as_cart"}
        )
        rules = self.rules.model_dump(exclude={"boosts", "pins", "reason_templates"})
        yield from self.rules.generate_nested_rows()
        for name, value in (top | rules | training | {"extras": self.training.list_extras()}).items():
            for item in value if isinstance(value, list) else [value]:
                if item is not None:
                    yield name, str(item)

    def dump_settings(self) -> dict[str, Any]:
        """The settings that differ from their defaults, as JSON values."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def apply_changes(self, changes: dict[str, Any]) -> Recipe:
        content = self.model_dump(exclude_defaults=True)
        files = content.get("input", {}) | changes.get("input", {})
        return validate_recipe(content | changes | {"input": files}, "The arguments")


def validate_recipe(content: dict[str, Any], source: str) -> Recipe:
    try:
        return Recipe.model_validate(content)
    except ValidationError as error:
        raise UsageError(f"{source}: {_describe_error(max(error.errors(), key=_is_scalar_error))}") from None


def _is_scalar_error(error: ErrorDetails) -> bool:
    """For a union of a value and a list, the error about one item is the more specific."""
    return not isinstance(error["input"], list)


def _describe_error(error: ErrorDetails) -> str:
    name = ".".join(str(part) for part in error["loc"] if isinstance(part, str) and "[" not in part)
    if name == "format_version":
        return f"this release reads format_version {FORMAT_VERSION}, not {error['input']}. Upgrade Basketry."
    if error["type"] == "missing":
        return f"{name} is required."
    if error["type"] == "value_error" and name.startswith("rules"):
        return f"{name}: {error['ctx']['error']}."
    if error["type"] != "extra_forbidden":
        return f'{name} can\'t be "{str(error["input"])[:200]}". {error["msg"]}.'
    sections: dict[str, type[BaseModel]] = {"": Recipe, "input.": InputSettings, "rules.": Rules, "training.": Training}
    sections |= {"history.": History, "retrain.": Retrain, "destination.": Destination, "rules.boosts.": Boost}
    known = {field: prefix + field for prefix, section in sections.items() for field in section.model_fields}
    close = get_close_matches(str(error["loc"][-1]), known, n=1)
    return f'there is no setting "{name}".' + (f' Did you mean "{known[close[0]]}"?' if close else "")
