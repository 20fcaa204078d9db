import csv

import duckdb
import pandas as pd
import pytest

from basketry import Workspace
from basketry.errors import UsageError
from basketry.publish.submissions import write_submission
from benchmarks.generators import hm, otto


def read_csv_rows(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


def test_only_a_download_has_a_submission(period_shop):
    with pytest.raises(UsageError, match="--format csv"):
        period_shop.export("kaggle")


def test_instacart_submission(basket_shop, tmp_path):
    header, *rows = read_csv_rows(basket_shop.export("kaggle", tmp_path / "submission.csv"))
    orders = pd.read_csv(basket_shop.directory.parent / "download" / "orders.csv").query("eval_set == 'test'")
    assert header == ["order_id", "products"]
    assert [int(order) for order, _ in rows] == sorted(orders["order_id"])
    assert all(product == "None" or product.isdigit() for _, products in rows for product in products.split(" "))
    assert basket_shop.query("select bool_and(hour is not null) from queries where fold != 'profile'").iloc[0, 0]


def test_training_knows_nothing_of_the_target_order_that_live_queries_do_not(cart_shop):
    assert cart_shop.query("select count(hour) + count(weekday) from queries").iloc[0, 0] == 0


def submit(directory):
    workspace = Workspace(directory / "out", quiet=True)
    workspace.directory.mkdir()
    (workspace.directory / "basketry.yml").write_text(
        "training: {rankers: [logistic], train_periods: 1, test_periods: 1}"
    )
    workspace.run(directory / "download")
    return read_csv_rows(workspace.export("kaggle"))


def test_hm_submission_has_every_customer_in_the_samples_order(tmp_path):
    hm.generate(tmp_path / "download", scale=0.0003)
    header, *rows = submit(tmp_path)
    assert header == ["customer_id", "prediction"]
    assert [user for user, _ in rows] == [
        user for user, _ in read_csv_rows(tmp_path / "download" / "sample_submission.csv")[1:]
    ]
    assert {(len(set(ids.split())), len(ids)) for _, ids in rows} == {(12, 12 * 11 - 1)}

    # Memory must not grow with customers times products, which here would take gigabytes.
    with duckdb.connect(tmp_path / "out" / "warehouse.duckdb") as connection:
        connection.execute(
            "insert into catalogue (product_key, product_id) select range, range from range(9999, 999999)"
        )
    with Workspace(tmp_path / "out").open_warehouse() as warehouse:
        warehouse.limit_memory(0.5)
        write_submission(warehouse, tmp_path / "again.csv")
    assert read_csv_rows(tmp_path / "again.csv") == [header, *rows]


def test_otto_submission_has_three_rows_a_session(tmp_path):
    otto.generate(tmp_path / "download", scale=0.00005)
    header, *rows = submit(tmp_path)
    sessions = pd.read_json(tmp_path / "download" / "test.jsonl", lines=True)["session"]
    assert header == ["session_type", "labels"]
    assert [name for name, _ in rows] == [
        f"{n}_{kind}" for n in sorted(sessions) for kind in ("carts", "clicks", "orders")
    ]
    assert {len(set(ids.split())) for _, ids in rows} == {20}
