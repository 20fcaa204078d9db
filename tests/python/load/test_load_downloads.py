"""The Instacart, H&M and OTTO downloads."""

import json
import shutil
from datetime import datetime

import pytest
from downloads import write_hm, write_instacart, write_otto
from loading import create_shop  # noqa: F401

from basketry.load.pipeline import DEFAULT_TASKS


def test_load_instacarts_orders_have_no_dates_and_its_test_orders_are_live(shop):
    loaded = shop.load(events=str(write_instacart(shop.directory / "download")))
    assert (DEFAULT_TASKS[loaded.layout], loaded.rows_kept) == ("next_basket", (12 * 6 - 4) * 3)
    assert shop.fetch_rows("*", "events where order_id = '1002' and position = 1") == [
        ("1", "2", None, 2, 7, "1002", None, "order", 1, None, 1, None, 2, 9)
    ]
    assert shop.fetch_rows("order_id, product_id, order_number, weekday, hour", "live_events where user_id = '3'") == [
        ("3006", None, 6, 6, 13)
    ]
    assert shop.fetch_rows("name, category, department", "products")[0] == ('Product 1, 12"', "aisle 2", "department 2")


def test_load_zip_of_zips_loads_like_the_directory(shop):
    directory = write_instacart(shop.directory / "download")
    shop.load(events=str(directory))
    expected = shop.fetch_rows("*")
    for path in directory.iterdir():
        shutil.make_archive(shop.directory / "packed" / path.name, "zip", directory, path.name)
    shop.load(events=shutil.make_archive(shop.directory / "kaggle", "zip", shop.directory / "packed"))
    assert shop.fetch_rows("*") == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [("1001,tea,1,0", 'line 182: "tea" in column "product_id"'), ("1001,,1,0", "line 182"), ("9,1,1,0", "order 9")],
)
def test_load_bad_line_in_a_download_is_named(shop, line, message):
    directory = write_instacart(shop.directory / "download")
    with (directory / "order_products__prior.csv").open("a") as file:
        file.write(f"{line}\n")
    assert message in shop.get_error(events=str(directory))


def test_load_download_without_one_of_its_files_is_refused(shop):
    directory = write_instacart(shop.directory / "download")
    (directory / "orders.csv").unlink()
    assert "lacks orders.csv" in shop.get_error(events=str(directory))


def test_load_hm_keeps_its_zeros_its_pictures_and_the_samples_order(shop):
    directory = write_hm(shop.directory / "download")
    picture = shop.write("download/images/010/0100001001.jpg", b"")
    assert shop.load(events=str(directory)).layout == "hm"
    first = shop.fetch_rows("user_id, occurred_at, product_id, price, channel")[0]
    assert first == (f"{1:064x}", datetime(2020, 6, 2), "0100002001", 0.025, "2")
    assert shop.fetch_rows("*", "products")[0] == (
        "0100001001",
        "Garment 1",
        "Type 1",
        "Group 1",
        "0100001",
        True,
        picture,
        None,
        None,
    )
    assert shop.fetch_column("distinct attribute", "product_attributes") == ["colour_group_name"]
    assert shop.fetch_rows("sample_position, user_id, age", "users")[:2] == [
        (1, f"{13:064x}", None),
        (2, f"{12:064x}", 32),
    ]


def test_load_ottos_sessions_are_users_and_its_test_file_is_live(shop):
    loaded = shop.load(events=str(write_otto(shop.directory / "download")))
    assert (DEFAULT_TASKS[loaded.layout], loaded.rows_kept, loaded.noted_counts) == (
        "session",
        56 * 5,
        {"live rows": 10},
    )
    assert shop.fetch_rows("occurred_at, user_id, product_id, event_type, session_id")[3] == (
        (datetime(2022, 8, 1, 0, 0, 3, 3000), "0", "0", "cart", None)
    )


def session(kind="clicks", length=1, ts=1659312000000):
    return json.dumps({"session": 1, "events": [{"aid": 0, "ts": ts, "type": kind}] * length}) + "\n"


def test_load_session_of_50_000_events_loads(shop):
    assert shop.load(events=shop.write("train.jsonl", session(length=50_000))).rows_kept == 50_000


@pytest.mark.parametrize(
    "line", [session("likes"), session(ts=0), session()[:30], '{"session": 2, "events": [{"aid": 1}]}']
)
def test_load_bad_session_is_named_by_its_line(shop, line):
    assert "train.jsonl, line 2: " in shop.get_error(events=shop.write("train.jsonl", session() + line))


def test_load_ottos_times_may_count_any_unit_and_its_file_may_start_with_padding(shop):
    lines = "".join(session(ts=1659312000 * 1000**power) for power in range(4))
    shop.load(events=shop.write("train.jsonl", "\ufeff\n { " + lines[1:]))
    assert shop.fetch_column("occurred_at") == [datetime(2022, 8, 1)] * 4


def test_load_first_line_that_is_no_session_is_named(shop):
    assert "line 1: is not a session" in shop.get_error(events=shop.write("train.jsonl", f"oops\n{session()}"))


def test_load_download_beside_its_own_zip_loads_once(shop):
    directory = write_otto(shop.directory / "download")
    shutil.move(shutil.make_archive(shop.directory / "otto", "zip", directory), directory)
    loaded = shop.load(events=str(directory))
    assert (loaded.rows_kept, loaded.noted_counts) == (56 * 5, {"live rows": 10})
