"""Read access to the marts, and the rules that decide what counts as a finding."""

import math
from collections.abc import Callable, Sequence
from datetime import date
from functools import cached_property
from typing import Any, Literal

from basketry.publish.report.formatting import Row, format_date
from basketry.publish.report.terms import get_task_name
from basketry.warehouse import Warehouse

type Outcome = Literal["better", "unproven", "worse"]

# The distinct users that a rate, a peak or an interval needs.
MIN_USER_COUNT = 30
# A smaller relative difference is never called clear.
_MIN_LIFT = 0.001


def classify_comparison(comparison: Row) -> Outcome:
    """What a row of `comparisons` proves of its strategy against the other."""
    low, high, lift = comparison["difference_low"], comparison["difference_high"], comparison["lift"]
    if comparison["users"] < MIN_USER_COUNT or low is None or (lift is not None and abs(lift) < _MIN_LIFT):
        return "unproven"
    return "better" if low > 0 else "worse" if high < 0 else "unproven"


def find_unique_maximum(rows: Sequence[Row], column: str, format_value: Callable[[float], str]) -> Row | None:
    """The row with the highest `column`, or None if another row shows the same formatted value."""
    maximum = max(rows, key=lambda row: row[column])
    return maximum if [format_value(row[column]) for row in rows].count(format_value(maximum[column])) == 1 else None


class ReportData:
    def __init__(self, warehouse: Warehouse, trained_on: date) -> None:
        self.warehouse, self.trained_on = warehouse, trained_on
        self._tables: dict[str, list[Row]] = {}
        self.shop = warehouse.fetch_record("report_overview")
        # What demand is counted in.
        self.demand_unit = "orders" if self.shop["order_count"] else "clicks"

    def select_rows(self, table: str, order_by: str | None = None, **filters: object) -> list[Row]:
        """The rows of a small table that equal `filters`. "-column" sorts descending. NaN and infinity become None."""
        if table not in self._tables:
            records = self.warehouse.fetch_records(f"select * from {table} order by all")
            self._tables[table] = [{name: _drop_non_finite(value) for name, value in row.items()} for row in records]
        rows = [row for row in self._tables[table] if all(row[name] == value for name, value in filters.items())]
        if order_by:
            column = order_by.removeprefix("-")
            rows = [row for row in rows if row[column] is not None]
            rows.sort(key=lambda row: row[column], reverse=order_by != column)
        return rows

    @cached_property
    def tasks(self) -> list[TaskResults]:
        """The tasks that have lists, those with nightly lists first."""
        names = {row["task"] for row in self.select_rows("lists")}
        tasks = sorted(self.select_rows("active_tasks"), key=lambda row: (row["is_live"], not row["labels_horizon"]))
        return [TaskResults(self, row["task"]) for row in tasks if row["task"] in names]


class TaskResults:
    """One task's part of the evaluation marts."""

    def __init__(self, data: ReportData, name: str) -> None:
        self.data, self.name = data, name
        self.title = get_task_name(name, data.shop["horizon_days"])
        self.caption = f"{self.title} · trained {format_date(data.trained_on)}"
        self.lists = {row["list"]: row for row in self.select_rows("lists", "list_number")}
        entries = {row["list"]: row for row in self.select_rows("leaderboard", "test", is_published=True)}
        # Where nobody bought in the test period, only reminders have a score, and that score says nothing.
        is_tested = bool(entries.keys() - {"due"})
        # Each tested list's declaration, with its published row of the leaderboard. The main list is first.
        self.tested_lists = [row | entries[name] for name, row in self.lists.items() if is_tested and name in entries]

    def select_rows(self, table: str, order_by: str | None = None, **filters: object) -> list[Row]:
        return self.data.select_rows(table, order_by, task=self.name, **filters)

    def get_comparison(self, entry: Row, other: str | None = None) -> Row | None:
        """The strategy of `entry` against `other`, by default its reference, over all test users."""
        keys = {"list": entry["list"], "strategy": entry["strategy"], "other": other or get_reference(entry)}
        for row in self.select_rows("comparisons", "difference", segment="everyone", **keys):
            # The interval is over those whom either strategy reminded, but the list's sample is those whom it did.
            return row | {"users": self.reminded_user_count} if entry["list"] == "due" else row
        return None

    def get_segment_comparisons(self, entry: Row) -> list[Row]:
        keys = {"list": entry["list"], "strategy": entry["strategy"], "other": get_reference(entry)}
        rows = self.select_rows("comparisons", "-users", **keys)
        return [row for row in rows if row["segment"] != "everyone" and row["difference"] is not None]

    @cached_property
    def comparisons(self) -> list[Row]:
        """Each tested list against its reference."""
        return [row for entry in self.tested_lists if (row := self.get_comparison(entry))]

    @cached_property
    def reminded_user_count(self) -> int:
        sql = "select count(distinct user_id) from user_results where list = 'due' and denominator > 0"
        return int(self.data.warehouse.fetch_scalar(sql))


def get_reference(entry: Row) -> str:
    """The strategy that a list is judged against: its baseline, or best-sellers if it is the baseline itself."""
    return "best_sellers" if entry["strategy"] == entry["baseline"] else str(entry["baseline"])


def _drop_non_finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
