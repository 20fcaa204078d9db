"""Filters, fallbacks, explanations, erasure and the migration, through Python's API and the command line."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from basketry import Workspace
from basketry.cli import main
from basketry.errors import UsageError
from basketry.serve.arrays import ArrayStore
from shops import ROOT, SAUCE, SEEDS, SPAGHETTI, copy_workspace

PRODUCTS = pd.read_csv(SEEDS / "seed_products.csv", dtype=str).set_index("product_id")
PRODUCT_LISTS = st.lists(st.sampled_from(list(PRODUCTS.index)), max_size=60)


@pytest.fixture(scope="module")
def eligible(cart_shop):
    return cart_shop.query("from catalogue where is_available and not is_blocked").set_index("product_id")


@given(
    user_id=st.sampled_from([None, "u001", "u150"]),
    cart=PRODUCT_LISTS,
    exclude=PRODUCT_LISTS,
    categories=st.lists(st.sampled_from(sorted({*PRODUCTS["category"], *PRODUCTS["department"]})), max_size=3),
    size=st.integers(1, 40),
)
def test_filtered_list_obeys_rules_and_is_as_full_as_they_allow(
    cart_shop, eligible, user_id, cart, exclude, categories, size
):
    actual = cart_shop.recommend(user_id, cart, exclude=exclude, categories=categories, size=size)
    allowed = eligible.drop([*cart, *exclude], errors="ignore")
    if categories:
        allowed = allowed[allowed["category"].isin(categories) | allowed["department"].isin(categories)]
    selected = allowed.loc[actual["product_id"]]
    assert selected["variant_key"].is_unique and (selected["category"].value_counts() <= 2).all()
    assert len(actual) == min(size, allowed.groupby("category")["variant_key"].nunique().clip(upper=2).sum())
    assert actual["score"].is_monotonic_decreasing


def test_candidates_are_ranked_whole_without_blocked_or_unknown_products(cart_shop):
    actual = cart_shop.recommend(cart=[SPAGHETTI], candidates=["p01", "p60", SAUCE, "unknown", SPAGHETTI])
    assert list(actual["product_id"]) == [SAUCE, "p60"]
    assert cart_shop.recommend(cart=[SPAGHETTI], candidates=[]).empty


def test_exclude_session_leaves_out_its_products(session_shop):
    session = ["p07", (SPAGHETTI, "cart")]
    assert SPAGHETTI in set(session_shop.recommend(session=session)["product_id"])
    actual = session_shop.recommend(session=session, exclude_session=True)
    assert set(actual["product_id"]).isdisjoint({"p07", SPAGHETTI})
    assert set(actual["list"].value_counts()) == {20}


def test_unknown_user_gets_full_list(any_shop):
    actual = any_shop.recommend("who'; drop table events; --")
    assert len(actual[actual["list"].isin(["top", "click"])]) >= 15


def test_opted_out_user_gets_list_of_unknown_user(experiment_shop):
    handler = experiment_shop.get_request_handler()
    assert handler.is_known_user("u001") and not handler.is_known_user("u002")
    codes = experiment_shop.recommend("u002", cart=[SPAGHETTI])["reason_code"]
    assert set(codes) <= {"bought_together", "best_seller", "popular", "popular_in_category", "rising", "in_range"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cart": ["p01"]}, "--task cart"),
        ({"session": ["p01"]}, "--task session"),
        ({"cart": "p01"}, "cart must be a list"),
        ({"session": [("p01", "wish")]}, 'no event type "wish"'),
        ({"size": 0}, "size is 0"),
        ({"at": "tomorrow"}, 'at has the time "tomorrow"'),
        ({"list_name": "best"}, 'no list "best"'),
        ({"task": "cart"}, 'no task "cart"'),
    ],
)
def test_recommend_rejects_invalid_argument(period_shop, arguments, message):
    with pytest.raises(UsageError, match=message):
        period_shop.recommend("u001", **arguments)


def test_contributions_sum_to_published_score_minus_baseline(period_shop):
    parts = period_shop.explain("u001")
    published = period_shop.get_published_lists("u001").query("list == 'top'")
    totals = parts.groupby("rank")["contribution"].sum() + parts["baseline"][0]
    np.testing.assert_allclose(totals, published["score"], atol=1e-3)


def test_explain_rejects_sql_strategy(experiment_shop):
    with pytest.raises(UsageError, match="SQL strategy"):
        experiment_shop.explain("u003", session=["p07"], list_name="cart")


def test_related_equals_published_table_and_falls_back_to_best_sellers(cart_shop):
    handler = cart_shop.get_request_handler()
    for (product_id, relation), rows in cart_shop.query("from related_products").groupby(["product_id", "relation"]):
        actual = [product.product_id for product in handler.get_related(product_id, relation)]
        assert actual == list(rows.sort_values("rank")["related_product_id"])
    assert len({product.product_id for product in handler.get_related("unknown", size=12)} - {"p01"}) == 12


def test_erase_zeroes_rows_without_writing_through_hard_links(period_copy, tmp_path):
    serving = period_copy.reader.get_published_run().directory / "serving"
    shutil.copytree(serving, tmp_path / "linked", copy_function=os.link)
    profile = ArrayStore(serving).tables["user_ids"].get_id_values(["u001"]).item()
    other_before = period_copy.recommend("u002")
    period_copy.erase_users("u001")
    pd.testing.assert_frame_equal(period_copy.recommend("u002"), other_before)
    assert list(period_copy.recommend("u001")["product_id"]) == list(period_copy.recommend("unknown")["product_id"])
    for table in ArrayStore(serving).tables.values():
        assert table.owner != "profile" or not any(part.any() for part in table.get_rows(profile))
    assert ArrayStore(tmp_path / "linked").tables["user_product_counts"].get_rows(profile)[0].all()


def test_request_needs_no_warehouse(experiment_shop, tmp_path):
    copy = copy_workspace(experiment_shop, tmp_path / "copy")
    (copy.directory / "warehouse.duckdb").unlink()
    pd.testing.assert_frame_equal(copy.recommend("u003", ["p07"]), experiment_shop.recommend("u003", ["p07"]))


def test_command_line_shows_names_and_reasons(cart_shop, capsys):
    assert main(["recommend", "nobody", "--cart", SPAGHETTI, "--size", "1", "--out", str(cart_shop.directory)]) == 0
    output = capsys.readouterr()
    _, line = output.out.splitlines()
    assert "Pasta Sauce" in line and "Bought together with Spaghetti" in line
    assert "unknown" in output.err


def test_explain_command_imports_no_data_frame_or_database(period_shop):
    command = ["-X", "importtime", "-m", "basketry", "recommend", "u001", "--explain", "--out", period_shop.directory]
    result = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    assert result.stdout.startswith("1. ") and " = " in result.stdout
    assert {"pandas", "duckdb", "pyarrow"}.isdisjoint(line.split()[-1] for line in result.stderr.splitlines())


def test_request_migrates_format_version_1(tmp_path, capsys):
    shutil.copytree(ROOT / "tests/python/publish/version_1_workspace", tmp_path / "shop")
    shop = Workspace(tmp_path / "shop", quiet=True)
    assert len(shop.recommend("unknown").query("list == 'top'")) == 5
    assert "earlier release" in capsys.readouterr().err
    assert list(shop.list_runs()["status"]) == ["current", "retained"]
