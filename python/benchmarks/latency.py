"""The wall time of each command."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from basketry.build.dbt_runner import PROJECT_SOURCE
from basketry.workspace import Workspace
from benchmarks.command import read_run_record, run_basketry
from benchmarks.data_directory import DataDirectory
from benchmarks.datasets import complete_journey
from benchmarks.harness import Measurement
from benchmarks.results import Cost, format_breakdown

REPEATS = 3


def run_benchmark(scale: float, data: DataDirectory, workspace: Path | None = None) -> Iterator[Cost]:
    """On Complete Journey, of which `scale` keeps a share of the households, or on a copy of a finished workspace."""
    yield Cost("`basketry --help`", _measure_fastest("--help"), note=f"Best of {REPEATS}")
    with data.create_scratch_directory() as directory:
        events, products, users = (
            PROJECT_SOURCE / "seeds" / f"seed_{name}.csv" for name in ("events", "products", "users")
        )
        seed_shop = run_basketry("run", events, "--products", products, "--users", users, "--out", directory / "seed")
        yield Cost(
            "`basketry run` on the seed shop",
            seed_shop,
            note=format_breakdown(read_run_record(directory / "seed")["seconds"]),
        )

        shop = directory / "shop"
        training: Measurement[str] | None
        if workspace is None:
            title = "Complete Journey"
            training = run_basketry("run", *_write_complete_journey(directory, scale), "--out", shop)
        else:
            title = workspace.absolute().name
            shutil.copytree(workspace, shop)
            # A refresh leaves no record of the training run before it.
            training = None if "train" in read_run_record(shop)["seconds"] else run_basketry("run", "--out", shop)
        stages = read_run_record(shop)["seconds"]
        if training is not None:
            yield Cost(f"`basketry run` on {title}", training, note=format_breakdown(stages))
        yield from _measure_read_commands(shop, title)

        refresh = run_basketry("refresh", "--out", shop)
        refreshed = read_run_record(shop)["seconds"]
        share = f"{sum(refreshed.values()) / sum(stages.values()):.0%} of a training run's stages"
        yield Cost(f"`basketry refresh` on {title}", refresh, note=f"{share}: {format_breakdown(refreshed)}")


def _write_complete_journey(directory: Path, share: float) -> list[str | Path]:
    events, products = complete_journey(directory)
    if share < 1:
        rows = pd.read_parquet(events)
        households = rows["user_id"].drop_duplicates().sample(frac=share, random_state=0)
        rows[rows["user_id"].isin(households)].to_parquet(events, index=False)
    return [events, "--products", products, "--users", directory / "users.parquet"]


def _measure_read_commands(shop: Path, title: str) -> Iterator[Cost]:
    user_id = Workspace(shop).query("select min(user_id) as user_id from user_features")["user_id"][0]
    for label, arguments in {
        "recommend USER": ["recommend", user_id],
        "recommend USER --explain": ["recommend", user_id, "--explain"],
        "query": ["query", "select list, count(*) from recommendations group by list"],
    }.items():
        yield Cost(
            f"`basketry {label}` on {title}", _measure_fastest(*arguments, "--out", shop), note=f"Best of {REPEATS}"
        )


def _measure_fastest(*arguments: str | Path) -> Measurement[str]:
    return min((run_basketry(*arguments) for _ in range(REPEATS)), key=lambda measured: measured.seconds)
