"""Reading a workspace's published files, and the seed shop's purchases to compare them with."""

import pandas as pd

from shops import read_seed_events

LIST_KEYS = ["task", "user_id", "order_id", "session_id", "list"]


def read_published(shop, name="recommendations"):
    return pd.read_parquet(shop.directory / "published" / f"{name}.parquet")


def group_lists(rows, name, keys="user_id"):
    return rows[rows["list"] == name].sort_values("rank").groupby(keys)["product_id"].agg(list).to_dict()


def read_purchases():
    return read_seed_events().query("event_type == 'order'").dropna(subset="user_id")


def assert_lists_are_well_formed(rows):
    rows = rows.sort_values("rank")
    lists = rows.groupby(LIST_KEYS, dropna=False)
    assert (lists.cumcount() + 1 == rows["rank"]).all()
    for column in ("score", "probability"):
        assert (lists[column].diff().dropna() <= 0).all(), f"{column} rises with rank"
    assert not rows.duplicated([*LIST_KEYS, "product_id"]).any()
    assert rows["reason"].notna().all()
    assert rows["reason"].str.len().min() > 10
    assert rows["probability"].dropna().between(0, 1).all()
