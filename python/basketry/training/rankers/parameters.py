"""Parse and validate a recipe's hyperparameters."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from basketry.errors import UsageError

_KEYWORDS = {"true": True, "false": False, "null": None}


class Parameter(NamedTuple):
    """A hyperparameter with the type of its default: a boolean, an integer, a float or a list of integers."""

    default: Any
    minimum: float = 0
    maximum: float = 1_000_000

    def convert_value(self, value: Any) -> Any:
        """Return `value` in the parameter's type, or raise a ValueError that describes the valid values."""
        if isinstance(self.default, list):
            items = value if isinstance(value, list | tuple) else [value]
            return [self._replace(default=0).convert_value(item) for item in items]
        if isinstance(self.default, bool):
            if not isinstance(value, bool):
                raise ValueError("true or false")
            return value
        is_integer = isinstance(self.default, int)
        if type(value) not in (int, float) or not self.minimum <= value <= self.maximum or (is_integer and value % 1):
            raise ValueError(f"{'an integer' if is_integer else 'a number'} from {self.minimum} to {self.maximum}")
        return type(self.default)(value)


def parse_value(value: Any) -> Any:
    """Convert text such as "0.1", "true" or "[64, 32]" to its value, and YAML's subclasses to built-in types."""
    match value:
        case str():
            try:
                literal = _KEYWORDS[value.lower()] if value.lower() in _KEYWORDS else ast.literal_eval(value)
            except ValueError, SyntaxError, TypeError:
                return str(value)
            return literal if isinstance(literal, int | float | list | tuple | dict | None) else str(value)
        case bool():
            return value
        case int():
            return int(value)
        case float():
            return float(value)
        case Mapping():
            return {parse_value(key): parse_value(item) for key, item in value.items()}
        case Sequence():
            return [parse_value(item) for item in value]
    return value


def validate_parameters(ranker_name: str, schema: Mapping[str, Parameter], values: Mapping[str, Any]) -> dict[str, Any]:
    validated = {}
    for name, value in values.items():
        if name not in schema:
            raise UsageError(f'Ranker {ranker_name} has no parameter "{name}". Choose from {", ".join(schema)}.')
        try:
            validated[name] = schema[name].convert_value(parse_value(value))
        except ValueError as error:
            raise UsageError(f'Ranker {ranker_name}: parameter {name} is "{value}". Expected {error}.') from None
    return validated
