import argparse
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.command import read_published_list, run_basketry
from benchmarks.datasets import complete_journey
from benchmarks.quality.peers import PEERS, Peer
from benchmarks.quality.protocol import Shop, Week, average_precisions, read_shop, week_from
from benchmarks.quality.purchases import LIST_NAMES, WEEK
from benchmarks.quality.tables import Result, quality_tables


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.quality", description="Next-week MAP@12 of Basketry and of tuned peers."
    )
    parser.add_argument("events", nargs="?", type=Path, help="what `basketry load` reads (default: Complete Journey)")
    parser.add_argument("--products", type=Path, help="a products file for EVENTS")
    parser.add_argument("--weeks", type=int, default=2, help="test weeks (default: %(default)s)")
    parser.add_argument(
        "--end", type=pd.Timestamp, help="the day after the last test week (default: the day after the last purchase)"
    )
    arguments = parser.parse_args()
    if arguments.weeks < 1:
        parser.error("--weeks must be 1 or more")
    if arguments.products and not arguments.events:
        parser.error("--products needs an events file")
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        events, products = (arguments.events, arguments.products) if arguments.events else complete_journey(directory)
        print(compare(events, products, arguments.weeks, arguments.end, directory))


def compare(events: Path, products: Path | None, week_count: int, end: pd.Timestamp | None, directory: Path) -> str:
    inputs: list[str | Path] = [events, "--products", products] if products else [events]
    run_basketry("load", *inputs, "--out", directory / "loaded")
    shop = read_shop(directory / "loaded" / "warehouse.duckdb", products)
    if shop.purchases.empty:
        raise SystemExit(f"{events}: no purchase has both a user and a date, so there is no next week to predict.")
    validation, *tests = (week_from(shop, (end or shop.end) - WEEK * back) for back in range(week_count + 1, 0, -1))
    for week in (validation, *tests):
        if any(label_set.empty for label_set in week.label_set.values()):
            raise SystemExit(
                f"{events}: no returning user buys anything new in the week from {week.question.as_of:%Y-%m-%d}. "
                "Choose other weeks with --end or --weeks."
            )
    results = _basketry_results(inputs, shop, tests, directory)
    for peer in PEERS:
        results += _peer_results(peer, validation, tests)
    return quality_tables(results, validation.question.as_of, week_count)


def _basketry_results(inputs: list[str | Path], shop: Shop, tests: list[Week], directory: Path) -> list[Result]:
    by_week = []
    for week in tests:
        as_of = f"{week.question.as_of:%Y-%m-%d}"
        print(f"Basketry, as of {as_of}", file=sys.stderr)
        workspace = directory / as_of
        run_basketry("run", *inputs, "--task", "next_period", "--out", workspace, "--as-of", as_of)
        by_week.append(
            [
                average_precisions(shop.keyed(read_published_list(workspace, name)), week.label_set[name])
                for name in LIST_NAMES
            ]
        )
    return [
        Result("Basketry", list_name, {}, pd.concat(scores))
        for list_name, *scores in zip(LIST_NAMES, *by_week, strict=True)
    ]


def _peer_results(peer: Peer, validation: Week, tests: list[Week]) -> list[Result]:
    print(peer.name, file=sys.stderr)
    requests = peer.tune(validation)
    by_week = [peer.score(week, requests) for week in tests]
    return [
        Result(peer.name, request.list_name, request.settings, pd.concat(scores))
        for request, *scores in zip(requests, *by_week, strict=True)
    ]


if __name__ == "__main__":
    main()
