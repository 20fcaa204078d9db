"""The benchmark's results as Markdown: one table a list, with 95% intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from basketry.training.bootstrap import Interval, compute_paired_intervals
from benchmarks.quality.purchases import LIST_LENGTH, LIST_NAMES, WEEK, ListName, Settings
from benchmarks.results import format_table

RESAMPLE_COUNT = 2000


@dataclass(frozen=True)
class Result:
    """A contender's average precision for each judged user and week, indexed by user."""

    contender: str
    list_name: ListName
    settings: Settings
    average_precisions: pd.Series[float]


def quality_tables(results: Sequence[Result], validation_start: pd.Timestamp, week_count: int) -> str:
    """The first result for each list is the one that the others are compared with."""
    protocol = (
        f"Test weeks: {week_count}, from {validation_start + WEEK:%Y-%m-%d}. Peers chose their settings on the week "
        "before, and their short lists are filled with best-sellers. Brackets hold 95% intervals, resampling users."
    )
    tables = (_table([result for result in results if result.list_name == name]) for name in LIST_NAMES)
    return "\n\n".join([protocol, *tables])


def _table(results: Sequence[Result]) -> str:
    ours = results[0]
    # A user's weeks are not independent, so they are resampled together.
    totals = np.column_stack([result.average_precisions.groupby(level=0).sum() for result in results])
    weeks = ours.average_precisions.groupby(level=0).size().to_numpy()
    intervals = compute_paired_intervals(totals, weeks[:, None], resample_count=RESAMPLE_COUNT)
    rows = (
        [
            results[n].contender,
            _with_interval(intervals.metric, n, ".4f"),
            _with_interval(intervals.difference, (0, n), "+.4f") if n else "",
            ", ".join(f"{name} {value}" for name, value in results[n].settings.items()) or "defaults",
        ]
        for n in np.argsort(-intervals.metric.value, kind="stable").tolist()
    )
    header = ["Contender", f"MAP@{LIST_LENGTH}", f"{ours.contender}'s lead", "Settings"]
    return f"`{ours.list_name}`: {len(weeks):,} users, {weeks.sum():,} user-weeks\n\n{format_table(header, rows)}"


def _with_interval(interval: Interval, at: int | tuple[int, int], style: str) -> str:
    return f"{interval.value[at]:{style}} [{interval.low[at]:{style}}, {interval.high[at]:{style}}]"
