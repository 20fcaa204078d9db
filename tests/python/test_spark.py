"""The seed shop with every task, on a cluster of two executor processes, against the same shop on DuckDB."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from typing import get_args

import numpy as np
import pandas as pd
import pytest

from basketry import Workspace
from basketry.build.compiler import load_graph
from basketry.build.stages import select_result_models
from basketry.cli import main
from basketry.publish.layout import SPARK_TABLES, WAREHOUSE
from basketry.recipe import Extra
from basketry.warehouse import Warehouse
from shops import ROOT, SEEDS

TASKS = ["next_period", "next_basket", "cart", "session"]
EVENTS_PATH = SEEDS / "seed_events.csv"
CATALOGUE_OPTIONS = ["--products", SEEDS / "seed_products.csv", "--users", SEEDS / "seed_users.csv"]
TRAINING = {
    "candidates": 20,
    "train_periods": 3,
    "test_periods": 1,
    "rankers": ["lightgbm"],
    "parameters": {"lightgbm": {"n_estimators": 30}},
    # On so little data a SQL strategy can win, and the executors would have nothing to score.
    "strategy": {"top": "lightgbm", "order": "lightgbm"},
    "extras": list(get_args(Extra)),
}
RECIPE = {"task": [*TASKS, "forecast"], "forecast_days": 30, "audience_products": ["p32"], "training": TRAINING}
CUSTOM_MODEL = (
    "select query_id, product_key, max(quantity) as max_quantity from {{ ref('past_purchases') }} group by all"
)
# On so few rows, compiling code takes longer than running it.
JVM_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmn256m"
SPARK_DEFAULTS = f"""
spark.driver.extraJavaOptions {JVM_OPTIONS}
spark.executor.extraJavaOptions {JVM_OPTIONS}
spark.sql.codegen.wholeStage false
spark.sql.codegen.factoryMode NO_CODEGEN
spark.sql.adaptive.enabled false
spark.sql.constraintPropagation.enabled false
spark.sql.shuffle.partitions 1
spark.locality.wait 0
spark.network.timeout 600s
spark.sql.ui.explainMode simple
spark.eventLog.enabled true
spark.eventLog.compress false
spark.eventLog.rolling.enabled false
"""
# A float's last bit depends on the engine, and can break a tie at a top-k cutoff or fall across a tree's split.
MAX_MISMATCH_SHARE = 0.005
LIST_KEYS = ["task", "user_id", "order_id", "session_id", "list", "rank"]


def run_command(command, directory, *options, master="local-cluster[2,1,1536]"):
    """In a subprocess, so that its JVMs end with it. Spark's event log is written beside the workspace."""
    log_directory = directory.with_name("event_logs")
    log_directory.mkdir(exist_ok=True)
    directory.with_name("spark-defaults.conf").write_text(
        f"{SPARK_DEFAULTS}spark.eventLog.dir {log_directory.as_uri()}\n"
    )
    variables = {
        "SPARK_CONF_DIR": str(directory.parent),
        "BASKETRY_SPARK_MASTER": master,
        "PYTHONPATH": str(ROOT / "python"),
    }
    arguments = [sys.executable, "-m", "basketry", command, "--out", directory, *options]
    result = subprocess.run(arguments, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0, (result.stdout + result.stderr)[-1500:]
    return Workspace(directory, quiet=True)


def create_workspace(directory, engine, command="run"):
    (directory / "models").mkdir(parents=True)
    (directory / "models" / "max_quantities.sql").write_text(CUSTOM_MODEL)
    (directory / "basketry.yml").write_text(json.dumps(RECIPE))
    events = sample_events()
    tables = {"events": events, "live": create_live_events(events), "promotions": create_promotions(events)}
    paths = {name: directory.with_name(f"{name}.parquet") for name in tables}
    for name, table in tables.items():
        table.to_parquet(paths[name])
    options = [*CATALOGUE_OPTIONS, "--live", paths["live"], "--promotions", paths["promotions"], "--engine", engine]
    return run_command(command, directory, paths["events"], *options)


def create_promotions(events):
    """Two best sellers each week, until after the last event."""
    starts = pd.date_range("2024-04-01", periods=15, freq="7D").repeat(2)
    product_ids = events["product_id"].value_counts().index[: len(starts)]
    return pd.DataFrame({"product_id": product_ids, "starts_on": starts.date, "ends_on": starts.shift(3, "D").date})


def sample_events():
    """All browsing, and the orders of every fourth user. Orders make most of the work."""
    events = pd.read_csv(EVENTS_PATH, parse_dates=["occurred_at"]).sort_values("occurred_at", kind="stable")
    users = sorted(events["user_id"].dropna().unique())[::4]
    return events[events["user_id"].isin(users) | events["session_id"].notna()]


def create_live_events(events):
    """The start of a few users' last order and last session, moved to the day after the shop's last."""
    next_day, parts = events["occurred_at"].max().ceil("D"), []
    for event_type, id_column in (("order", "order_id"), ("click", "session_id")):
        rows = events[events["event_type"] == event_type].dropna(subset="user_id")
        rows = rows[rows[id_column] == rows.groupby("user_id")[id_column].transform("last")].groupby("user_id").head(3)
        rows["occurred_at"] += next_day - rows["occurred_at"].dt.floor("D")
        parts.append(rows[["user_id", id_column, "product_id", "event_type", "occurred_at"]].tail(60))
    return pd.concat(parts)


def copy_workspace(workspace, parent):
    return shutil.copytree(workspace.directory, parent / "shop", symlinks=True)


def read_lists(workspace):
    rows = pd.read_parquet(workspace.directory / "published" / "recommendations.parquet")
    return rows.fillna(dict.fromkeys(["user_id", "order_id", "session_id", "product_id"], ""))


def read_rows(workspace, relation):
    with closing(Warehouse.open_read_only(workspace.directory / WAREHOUSE)) as warehouse:
        return warehouse.fetch_frame(f"select * from {relation} order by all")


def assert_equal_rows(actual, expected, relation):
    """Rows are matched on their exact columns, and floats are compared to a tolerance. Returns the row count."""
    frames = read_rows(actual, relation), read_rows(expected, relation)
    floats = list(frames[1].select_dtypes("float"))
    keys = [name for name in frames[1] if name not in floats]
    first, second = (
        frame.assign(occurrence=frame.groupby(keys, dropna=False).cumcount() if keys else frame.index)
        for frame in frames
    )
    rows = first.merge(second, "outer", [*keys, "occurrence"], indicator=True)
    is_equal = rows["_merge"] == "both"
    for name in floats:
        is_equal &= np.isclose(rows[f"{name}_x"], rows[f"{name}_y"], rtol=1e-4, atol=1e-5, equal_nan=True)
    assert (~is_equal).sum() <= MAX_MISMATCH_SHARE * len(rows), rows[~is_equal].head().T
    return len(rows)


@pytest.fixture(scope="module")
def on_duckdb(tmp_path_factory):
    return create_workspace(tmp_path_factory.mktemp("duckdb") / "shop", "duckdb")


@pytest.fixture(scope="module")
def on_spark(tmp_path_factory):
    return create_workspace(tmp_path_factory.mktemp("spark") / "shop", "spark")


@pytest.mark.spark
def test_features_and_candidates_equal_duckdb(on_spark, on_duckdb, subtests):
    graph = load_graph()
    for name in sorted(graph.nodes.keys() - select_result_models(graph)):
        if graph.nodes[name].kind == "partitioned_table":
            with subtests.test(name):
                assert_equal_rows(on_spark, on_duckdb, graph.nodes[name].relation)
    assert assert_equal_rows(on_spark, on_duckdb, "max_quantities") > 100


@pytest.mark.spark
@pytest.mark.parametrize("task", TASKS)
def test_metrics_equal_duckdb(task, on_spark, on_duckdb):
    strategies = "', '".join(load_graph().variables["strategies"])
    untrained = f"(from metrics where task = '{task}' and strategy in ('{strategies}'))"
    assert assert_equal_rows(on_spark, on_duckdb, untrained) > 10
    # One feature that differs in its last bit is enough to grow other trees.
    trained = f"select test from leaderboard where task = '{task}' and list in ('top', 'order') and is_published"
    assert on_spark.query(trained)["test"][0] == pytest.approx(on_duckdb.query(trained)["test"][0], abs=0.03)


@pytest.mark.spark
def test_forecasts_equal_duckdb(on_spark, on_duckdb):
    assert assert_equal_rows(on_spark, on_duckdb, "(from forecast_metrics where strategy = 'bg_nbd')") == 1
    untrained = "(select * exclude (order_probability, expected_spend) from user_forecasts)"
    user_count = assert_equal_rows(on_spark, on_duckdb, untrained)
    assert len(pd.read_parquet(on_spark.directory / "published" / "user_forecasts.parquet")) == user_count > 10


@pytest.mark.spark
def test_audience_features_and_users_equal_duckdb(on_spark, on_duckdb):
    assert assert_equal_rows(on_spark, on_duckdb, "main_internal.audience_features") > 10
    assert assert_equal_rows(on_spark, on_duckdb, "(select product_id, user_id from audiences)") > 10


@pytest.mark.spark
def test_lists_equal_duckdb_with_same_rankers(on_spark, tmp_path):
    refreshed = run_command("refresh", copy_workspace(on_spark, tmp_path), "--engine", "duckdb")

    entries = read_lists(on_spark).merge(read_lists(refreshed), "outer", LIST_KEYS)
    is_equal = (entries["product_id_x"] == entries["product_id_y"]) & (entries["reason_x"] == entries["reason_y"])
    is_equal &= (entries["score_x"] - entries["score_y"]).abs() < 1e-3
    equal_shares = is_equal.groupby(entries["task"]).mean()
    assert set(equal_shares.index) == set(TASKS)
    assert equal_shares.min() > 1 - MAX_MISMATCH_SHARE, entries[~is_equal]
    assert not any((refreshed.directory / SPARK_TABLES).iterdir())


@pytest.mark.spark
def test_both_executors_write_tables_and_score(on_spark):
    [log_path] = on_spark.directory.with_name("event_logs").iterdir()
    with log_path.open() as lines:
        events = [json.loads(line) for line in lines if line.startswith('{"Event":"SparkListenerTaskEnd"')]
    writers = {
        event["Task Info"]["Executor ID"]
        for event in events
        if event["Task Metrics"]["Output Metrics"]["Records Written"]
    }
    scorers = {
        event["Task Info"]["Executor ID"]
        for event in events
        for metric in event["Task Info"]["Accumulables"]
        if metric["Name"] == "data returned from Python workers" and int(metric["Update"]) > 0
    }
    # On a busy machine Spark may replace an executor, under a new id.
    assert len(scorers) >= 2
    assert scorers <= writers - {"driver"}


@pytest.mark.spark
def test_export_needs_no_cluster(on_spark, tmp_path):
    assert len(pd.read_csv(on_spark.export("csv", tmp_path / "lists.csv"))) == len(read_lists(on_spark))


@pytest.mark.spark
def test_dbt_command_rebuilds_partitioned_models(on_spark, tmp_path):
    models = ["product_stats", "user_stats", "cart_stats"]
    rebuilt = run_command("dbt", copy_workspace(on_spark, tmp_path), "run", "--select", *models, master="local[1]")

    for name in models:
        assert len(list((rebuilt.directory / SPARK_TABLES).glob(f"*/{name}"))) == 1
        assert str(rebuilt.directory) in rebuilt.query(f"from duckdb_views() where view_name = '{name}'")["sql"][0]
        assert assert_equal_rows(rebuilt, on_spark, load_graph().nodes[name].relation) > 0


@pytest.mark.parametrize(("has_extra", "expected"), [(False, ".[spark]"), (True, "needs Java 17")])
def test_run_names_missing_extra_or_java(has_extra, expected, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("basketry.spark.session.find_spec", lambda name: has_extra)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    assert main(["run", str(EVENTS_PATH), "--engine", "spark", "--out", str(tmp_path / "shop")]) == 2
    [message] = capsys.readouterr().err.splitlines()
    assert expected in message


@pytest.mark.spark
def test_build_refuses_data_loaded_for_another_engine(tmp_path, capsys):
    Workspace(tmp_path, quiet=True).load(EVENTS_PATH)
    with (tmp_path / "basketry.yml").open("a") as recipe:
        recipe.write("engine: spark\n")
    assert main(["build", "--out", str(tmp_path)]) == 2
    assert "engine changed after the last `basketry load`" in capsys.readouterr().err
