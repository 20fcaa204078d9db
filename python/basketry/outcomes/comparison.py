"""The paired difference between two runs' backtests."""

from typing import Any

import numpy as np

from basketry.errors import UsageError
from basketry.publish.history import RunHistory
from basketry.publish.layout import EVIDENCE
from basketry.publish.run import Run
from basketry.training.bootstrap import compute_paired_intervals
from basketry.warehouse import Warehouse, format_parquet_scan, quote_literal

_USER_RESULTS = f"{EVIDENCE}/user_results.parquet"


def compare_runs(warehouse: Warehouse, history: RunHistory, run_id: str | None) -> list[dict[str, Any]]:
    """A row for each list that both runs tested with the same metric, over the test periods that they share."""
    runs, current = history.list_runs(), history.get_current_run()
    run = next((run for run in runs if run_id in (None, run.run_id)), None)
    if run is None or current is None or run == current:
        raise UsageError("A comparison needs a current run and another one. `basketry runs` lists the ids.")
    for compared in (run, current):
        if not (compared.directory / _USER_RESULTS).exists():
            raise UsageError(f"The run {compared.run_id} has no stored results by user, so it can't be compared.")
    trained = next(
        other for other in reversed(runs) if other.record.get("training_id") == current.record.get("training_id")
    )
    _check_same_labels(run, trained)
    new, old = (format_parquet_scan(compared.directory / _USER_RESULTS) for compared in (run, current))
    rows = []
    for task, name, metric, k in sorted(_list_metrics(run) & _list_metrics(current)):
        selected = f"where task = {quote_literal(task)} and list = {quote_literal(name)}"
        # Users are sampled and reminders differ, so a user may be in one run alone.
        sums = warehouse.fetch_arrays(f"""
            with results as (
                select *, true as is_new from {new} {selected} union all select *, false from {old} {selected}
            ),
            shared as (from results qualify count(distinct is_new) over (partition by cutoff) = 2)
            select sum(numerator * is_new::int)::double as new_numerator,
                sum(numerator * (not is_new)::int)::double as old_numerator,
                sum(denominator * is_new::int)::double as new_denominator,
                sum(denominator * (not is_new)::int)::double as old_denominator,
                (select count(distinct cutoff) from shared) as period_count
            from shared group by user_id order by user_id
        """)
        if not len(period_counts := sums.pop("period_count")):
            continue
        table = np.column_stack(list(sums.values()))
        intervals = compute_paired_intervals(table[:, :2], table[:, 2:])
        low, high = intervals.difference.low[0, 1], intervals.difference.high[0, 1]
        rows.append(
            {"task": task, "list": name, "metric": metric, "k": k}
            | dict(zip(("value", "current_value"), map(float, intervals.metric.value), strict=True))
            | {"difference": float(intervals.difference.value[0, 1])}
            | {"difference_low": float(low), "difference_high": float(high)}
            | {"verdict": "better" if low > 0 else "worse" if high < 0 else "undecided"}
            | {"users": len(table), "periods": int(period_counts[0])}
        )
    if not rows:
        as_of = trained.settings.get("as_of")
        is_moved = as_of != run.settings.get("as_of")
        raise UsageError(
            f"The runs {run.run_id} and {current.run_id} share no test period of a list with the same metric and k."
            + (f" Add --as-of {as_of}, the day of the current rankers' backtest." if is_moved else "")
        )
    return rows


def _check_same_labels(run: Run, trained: Run) -> None:
    """Equal cutoffs mean equal labels only with the same horizon or, without dates, the same orders."""
    for name in ("horizon_days", "last_order_as_cart", "is_dated"):
        if run.settings.get(name) != trained.settings.get(name):
            raise UsageError(f"The runs {run.run_id} and {trained.run_id} differ in {name}, so their labels differ.")
    if not run.settings.get("is_dated") and run.record["input_counts"] != trained.record["input_counts"]:
        raise UsageError(f"The runs {run.run_id} and {trained.run_id} were tested on different undated orders.")


def _list_metrics(run: Run) -> set[tuple[str, str, str, int | None]]:
    return {(row.get("task"), row["list"], row["metric"], row["k"]) for row in run.record.get("leaderboard", ())}
