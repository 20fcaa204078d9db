"""Numbers and dates as text. A value that isn't zero is never shown as zero."""

import math
from collections.abc import Sequence
from datetime import date
from typing import Any

type Row = dict[str, Any]

_WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")


def format_number(value: float, digits: int = 3) -> str:
    """At least `digits` significant digits, without an exponent or trailing zeros."""
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0) if value else 0
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def format_percent(share: float) -> str:
    return "over 99%" if 0.995 <= share < 1 else f"{format_number(100 * share, 1 if abs(share) < 0.01 else 2)}%"


def format_score(value: float) -> str:
    return format_number(value, 1) if 0 < abs(value) < 0.0001 else f"{value:.{4 if 0 < abs(value) < 0.1 else 3}f}"


def format_lift(lift: float) -> str:
    return _get_sign(lift) + (f"{100 * abs(lift):,.0f}%" if abs(lift) > 0.9 else format_percent(round(abs(lift), 6)))


def format_difference(value: float) -> str:
    return _get_sign(value) + format_score(round(abs(value), 7))


def format_count(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"


def format_date(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def format_epoch_day(day: float) -> str:
    return format_date(date.fromordinal(date(1970, 1, 1).toordinal() + int(day)))


def format_weekday(weekday: int, is_dated: bool) -> str:
    """Undated data numbers its weekdays without saying which is which."""
    return _WEEKDAYS[weekday] if is_dated else f"Day {weekday}"


def format_period(day_count: int) -> str:
    return {1: "day", 7: "week"}.get(day_count, f"{day_count} days")


def has_lift(comparison: Row) -> bool:
    """Against a strategy that scored zero, there is only a difference."""
    return all(comparison[column] is not None for column in ("lift", "lift_low", "lift_high"))


def format_gain(comparison: Row, suffix: str = "") -> str:
    """The lift or else the difference of a row of `comparisons`. `suffix` selects an end of its interval."""
    if has_lift(comparison):
        return format_lift(comparison[f"lift{suffix}"])
    return format_difference(comparison[f"difference{suffix}"])


def join_words(words: Sequence[str], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def capitalize(text: str) -> str:
    return text[:1].upper() + text[1:]


def _get_sign(value: float) -> str:
    return "\N{MINUS SIGN}" if value < 0 else "+" if value > 0 else ""
