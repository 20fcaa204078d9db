"""A workspace that release 0.1.0 wrote (format version 1), for an invented shop.

The fixture lacks the warehouse and the logs, and the input's path in run.json is made relative.
"""

import csv
import shutil
from pathlib import Path

import duckdb
import pytest
from fake_shop import read_records, read_visible_files

from basketry import Workspace
from basketry.cli import main

FIXTURE = Path(__file__).with_name("version_1_workspace")


@pytest.fixture
def workspace(tmp_path):
    return Workspace(shutil.copytree(FIXTURE, tmp_path / "shop"), quiet=True)


def test_read_only_commands_work_without_migrating(workspace, tmp_path, capsys):
    lists = read_records(FIXTURE / "published/recommendations.parquet")
    expected = [row["product_id"] for row in lists if (row["user_id"], row["list"]) == ("u01", "top")]
    assert main(["recommend", "u01", "--csv", "--out", str(workspace.directory)]) == 0
    assert [row["product_id"] for row in csv.DictReader(capsys.readouterr().out.splitlines())] == expected != []
    assert read_records(workspace.export(to=tmp_path / "lists.parquet")) == lists
    run = workspace.list_runs().iloc[0]
    assert (run["status"], run["users"], run["metric"]) == ("current", 60, "map@12")
    assert not (workspace.directory / ".basketry").exists()


def test_refresh_makes_it_the_first_run_with_nothing_lost(workspace):
    for name in ("published/mine.txt", "rankers/top/lightgbm/notes.txt"):
        (workspace.directory / name).write_text("mine")
    with duckdb.connect(workspace.directory / "warehouse.duckdb") as connection:
        connection.execute("""
            create table journal as select 'load' as name, '{"layout": "shop"}' as value;
            create table events (user_id text); create table shoppers (shopper_id text);
            create table notes as select 'mine'
        """)
    before = read_visible_files(workspace.directory)
    workspace.run(train=False)
    assert len(workspace.recommend("u01").query("list == 'top'")) == 5
    assert workspace.query("from notes").iloc[0, 0] == "mine"
    assert list(workspace.list_runs()["status"]) == ["current", "retained"]
    workspace.rollback()
    assert read_visible_files(workspace.directory) == before
