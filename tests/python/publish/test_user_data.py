"""The user's files, tables, comments and permissions survive."""

import os
import stat
import subprocess
import sys

import pytest
from fake_shop import FakeEngine, Shop, read_records

from basketry.errors import UsageError

USER_OBJECTS = """
    create schema mine;
    create type mood as enum ('good', 'bad');
    create sequence ids;
    create table mine.events (id int primary key default nextval('ids'), mood mood);
    insert into mine.events (mood) values ('good');
    create table "my notes" as select 7 as n;
    create view picks as select count(*) as n from recommendations;
    create macro twice(x) as 2 * x;
"""


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_user_files_and_web_root_link_survive(new_shop, tmp_path):
    (web_root := tmp_path / "www").mkdir()
    (new_shop.directory / "rankers/evidence").mkdir(parents=True)
    (new_shop.directory / "published").symlink_to(web_root)
    user_files = [web_root / "index.html", new_shop.directory / "rankers/evidence/notes.txt"]
    for path in user_files:
        path.write_text("mine")
    new_shop.run(new_shop.write_orders())
    new_shop.run()
    assert read_records(web_root / "recommendations.parquet")[0]["reason"] == "3"
    assert (new_shop.directory / "published").is_symlink()
    assert not (web_root / "recommendations.parquet").is_symlink()
    assert [path.read_text() for path in user_files] == ["mine", "mine"]


@pytest.mark.parametrize("name", ["published/report.html", "rankers/manifest.json"])
def test_user_file_with_reserved_name_is_not_replaced(new_shop, name):
    (path := new_shop.directory / name).parent.mkdir(parents=True)
    path.write_text("mine")
    with pytest.raises(UsageError, match="would replace it"):
        new_shop.run(new_shop.write_orders())
    assert path.read_text() == "mine"


@pytest.mark.parametrize("extra_sql", ["", "create table sums (a int, b as (a + 1)); insert into sums values (1)"])
def test_user_objects_in_warehouse_survive(shop, extra_sql):
    shop.execute_as_user(USER_OBJECTS + extra_sql)
    shop.load()
    shop.run(train=False)
    row = shop.query('select twice(notes.n), picks.n, mood from "my notes" as notes, picks, mine.events').iloc[0]
    assert list(row) == [14, 30, "good"]
    shop.execute_as_user("insert into mine.events (mood) values ('bad')")


def test_table_in_write_ahead_log_survives(shop):
    script = "import duckdb, os, sys; (c := duckdb.connect(sys.argv[1])).sql('create table t as select 5'); os._exit(0)"
    subprocess.run([sys.executable, "-c", script, shop.directory / "warehouse.duckdb"], check=True)
    assert (shop.directory / "warehouse.duckdb.wal").exists()
    shop.run(train=False)
    assert shop.query("from t").iloc[0, 0] == 5


def test_user_table_with_name_of_a_model_is_not_replaced(new_shop):
    new_shop.load(new_shop.write_orders())
    new_shop.execute_as_user("create table features as select 'mine'")
    with pytest.raises(UsageError, match='"features"'):
        new_shop.run()
    assert new_shop.query("from features").iloc[0, 0] == "mine"


def test_unreadable_warehouse_is_set_aside(shop):
    (shop.directory / "warehouse.duckdb").write_text("damaged")
    shop.run(train=False)
    assert next(shop.directory.glob("warehouse.duckdb.unreadable-*")).read_text() == "damaged"


def test_recipe_keeps_comments_and_edit_made_during_run(shop, monkeypatch):
    shop.append_to_recipe("# Recalled.\nrules:\n  blocked_products: [007]  # See the memo.")
    monkeypatch.setattr(FakeEngine, "report", lambda self, trained_on: shop.append_to_recipe("list_size: 5"))
    shop.run(task=["next_period", "next_basket"])
    text, recipe = shop.recipe_path.read_text(), shop.reader.read_recipe()
    assert "# Recalled.\nrules:\n  blocked_products: [007]  # See the memo." in text
    assert (recipe.list_size, recipe.tasks) == (5, ["next_period", "next_basket"])
    assert {row["task"] for row in shop.read_lists()} == set(recipe.tasks)


def test_existing_modes_are_kept(shop):
    paths = [
        shop.directory / name for name in ("warehouse.duckdb", "basketry.yml", "published/recommendations.parquet")
    ]
    paths.append(shop.export())
    for path in paths:
        path.chmod(0o600)
    shop.run(task="next_basket")
    shop.export()
    assert {get_mode(path) for path in paths} == {0o600}
    shop.rollback()
    assert get_mode(paths[2]) == 0o600


def test_new_files_are_no_more_readable_than_inputs(tmp_path, new_shop):
    (tmp_path / "a#b?c [x]").mkdir()
    shop = Shop(tmp_path / "a#b?c [x]")
    shop.orders = new_shop.write_orders()
    shop.orders.chmod(0o600)
    previous_umask = os.umask(0o022)
    try:
        shop.run(shop.orders)
        shop.export()
    finally:
        os.umask(previous_umask)
    paths = [path for suffix in ("parquet", "duckdb", "csv", "npy") for path in shop.directory.rglob(f"*.{suffix}")]
    assert len(paths) > 5
    assert {get_mode(path) for path in paths} == {0o600}
