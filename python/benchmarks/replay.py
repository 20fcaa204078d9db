"""Replays weeks of orders run by run, and checks `outcomes` against an independent computation.

    python -m benchmarks.replay ORDERS.parquet --weeks 8

ORDERS has the columns user_id, product_id and occurred_at, and optionally order_id and quantity.
"""

import argparse
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any
from unittest.mock import patch

import pandas as pd

from basketry import Workspace
from basketry.outcomes.tracker import HistoryTracker

type Scores = dict[tuple[str, str, int | None], float]
_CUTOFFS = (5, 10, 12, 20)
_TOLERANCE = 1e-6


def compute_reference_outcomes(
    lists: pd.DataFrame, orders: pd.DataFrame, starts_on: date, day_count: int = 7
) -> Scores:
    """The metrics of one run's next_period lists by (list, metric, k), from sets and loops alone."""
    start = pd.Timestamp(starts_on)
    in_period = orders["occurred_at"].between(start, start + timedelta(day_count), inclusive="left")
    before, bought = (
        {user: set(group) for user, group in orders[rows].groupby("user_id")["product_id"]}
        for rows in (orders["occurred_at"] < start, in_period)
    )
    ranked = {key: list(group) for key, group in lists.sort_values("rank").groupby(["list", "user_id"])["product_id"]}
    scores: Scores = {}
    for name in ("top", "buy_again", "discover"):
        values: dict[tuple[str, int], list[float]] = {}
        for user in bought.keys() & set(lists["user_id"]):
            repeats = bought[user] & before.get(user, set())
            labels = {"top": bought[user], "buy_again": repeats, "discover": bought[user] - repeats}[name]
            for k in _CUTOFFS if labels else ():
                for metric, value in _score_list(ranked.get((name, user), [])[:k], labels, k).items():
                    values.setdefault((metric, k), []).append(value)
        scores |= {(name, metric, k): fmean(numbers) for (metric, k), numbers in values.items()}
    pairs = zip(lists["user_id"], lists["product_id"], strict=True)
    entries = lists.assign(is_hit=[product in bought.get(user, ()) for user, product in pairs])
    if len(due := entries[entries["list"] == "due"]):
        scores["due", "precision", None] = due["is_hit"].mean()
    if "probability" in lists and len(entries := entries.dropna(subset="probability")):
        order = entries["list"].map({"top": 1, "buy_again": 2, "discover": 3, "due": 4})
        entries = entries.loc[order.sort_values().index].drop_duplicates(["user_id", "product_id"])
        probabilities = entries["probability"].astype(float).clip(1e-7, 1 - 1e-7)
        errors = probabilities - entries["is_hit"]
        scores["probabilities", "brier_score", None] = (errors**2).mean()
        bin_errors = errors.groupby((probabilities * 10).map(math.floor)).sum()
        scores["probabilities", "calibration_error", None] = bin_errors.abs().sum() / len(errors)
    return scores


def _score_list(products: list[Any], labels: set[Any], k: int) -> dict[str, float]:
    ranks = [rank for rank, product in enumerate(products, 1) if product in labels]
    ideal_ranks = range(1, min(k, len(labels)) + 1)
    return {
        "precision": len(ranks) / k,
        "recall": len(ranks) / len(labels),
        "hit_rate": float(bool(ranks)),
        "map": sum(count / rank for count, rank in enumerate(ranks, 1)) / len(ideal_ranks),
        "ndcg": sum(1 / math.log2(rank + 1) for rank in ranks) / sum(1 / math.log2(rank + 1) for rank in ideal_ranks),
    }


def index_outcomes(outcomes: pd.DataFrame, column: str = "value") -> Scores:
    rows = outcomes[["list", "metric", "k", column]].itertuples(index=False)
    return {(name, metric, None if pd.isna(k) else int(k)): value for name, metric, k, value in rows}


@contextmanager
def _time_history(durations: list[float]) -> Iterator[None]:
    """Append the CPU seconds of each run's history stage to `durations`."""
    update = HistoryTracker.update

    def update_timed(*arguments: Any) -> None:
        started = process_time()
        update(*arguments)
        durations.append(process_time() - started)

    with patch.object(HistoryTracker, "update", update_timed):
        yield


def replay_orders(path: Path, workspace: Workspace, week_count: int) -> float:
    """Print a line for each run, and return the largest difference from the reference."""
    orders = pd.read_parquet(path).dropna(subset=["user_id", "product_id"])
    if "quantity" in orders:
        orders = orders[orders["quantity"] > 0]
    orders = orders.astype({"user_id": str, "product_id": str})
    last_day = orders["occurred_at"].max().date()
    days = [last_day - timedelta(weeks=count) for count in range(week_count, -1, -1)]
    published: dict[str, tuple[date, pd.DataFrame]] = {}
    history_seconds, shares = list[float](), []
    for day in days:
        started = process_time()
        with _time_history(history_seconds):
            workspace.run(path, task="next_period", as_of=day, train=not published)
        seconds, run_id = process_time() - started, workspace.list_runs()["run_id"][0]
        if published:
            shares.append(history_seconds[-1] / (seconds - history_seconds[-1]))
        published[run_id] = day, pd.read_parquet(workspace.directory / "published" / "recommendations.parquet")
        print(f"{day}: {seconds:.1f} CPU seconds, of which history {history_seconds[-1]:.2f}", flush=True)
    outcomes, largest = workspace.get_outcomes(), 0.0
    for run_id, (day, lists) in list(published.items())[:-1]:
        expected, rows = compute_reference_outcomes(lists, orders, day), outcomes[outcomes["run_id"] == run_id]
        actual, baseline = index_outcomes(rows), index_outcomes(rows, "baseline_value")
        difference = max(abs(actual[key] - value) for key, value in expected.items())
        largest, key = max(largest, difference), ("top", "map", 12)
        print(
            f"{day}: map@12 {actual[key]:.4f}, baseline {baseline[key]:.4f}; "
            f"{len(expected)} metrics within {difference:.1e} of the reference"
        )
    print(f"History adds {median(shares):.1%} to the CPU time of refresh (median, {os.process_cpu_count()} cores).")
    return largest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("orders", type=Path)
    parser.add_argument("--weeks", type=int, default=8)
    parser.add_argument("--out", type=Path, help="a new workspace, which may hold a recipe (default: a temporary one)")
    options = parser.parse_args()
    with TemporaryDirectory() as directory:
        largest = replay_orders(options.orders, Workspace(options.out or directory, quiet=True), options.weeks)
    if largest > _TOLERANCE:
        raise SystemExit(f"outcomes differs from the reference by {largest:.1e}.")


if __name__ == "__main__":
    main()
