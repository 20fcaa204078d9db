"""The recipe's destination, and `export --to URL`."""

import sqlite3
from contextlib import closing

import pytest

from basketry.cli import main
from basketry.errors import BasketryError


def fetch_column(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return [value for (value,) in connection.execute(sql)]


def test_destination_follows_run_rollback_and_erasure(shop):
    path = shop.directory / "site.db"
    shop.append_to_recipe("destination: {url: 'sqlite:///site.db', table: lists}")
    for change in (shop.run, shop.rollback):
        change()
        assert fetch_column(path, "select reason from lists") == [row["reason"] for row in shop.read_lists()]
    assert "u1" in fetch_column(path, "select user_id from lists")
    shop.erase_users("u1")
    assert "u1" not in fetch_column(path, "select user_id from lists")


def test_failed_destination_keeps_current_run(shop):
    before = shop.get_trainings()
    shop.append_to_recipe("destination: {url: 'sqlite:///absent/site.db', table: lists}")
    with pytest.raises(BasketryError, match="unable to open"):
        shop.run()
    assert shop.get_trainings() == before


def test_export_to_url_requires_table(shop, tmp_path):
    arguments = ["export", "--out", str(shop.directory), "--to", f"sqlite:///{tmp_path}/site.db"]
    assert main(arguments) == 2
    assert main([*arguments, "--table", "lists"]) == 0
    assert fetch_column(tmp_path / "site.db", "select count(*) from lists") == [len(shop.read_lists())]
