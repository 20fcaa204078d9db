"""The report's marts against pandas, and the privacy of what they name."""

import html
import json
import re

import pandas as pd
import pytest

from shops import SEEDS, copy_workspace, read_seed_events


@pytest.fixture(scope="module")
def purchases():
    """One row per order and product of the seed shop's known users."""
    events = read_seed_events().query("event_type == 'order'").dropna(subset="user_id")
    lines = events.sort_values(["occurred_at", "order_id"]).drop_duplicates(["order_id", "product_id"])
    return lines.assign(
        is_reorder=lines.duplicated(["user_id", "product_id"]),
        is_first_order=lines["order_id"] == lines.groupby("user_id")["order_id"].transform("first"),
        day=lines["occurred_at"].dt.normalize(),
        month=lines["occurred_at"].dt.to_period("M"),
    ).merge(pd.read_csv(SEEDS / "seed_products.csv")[["product_id", "department"]])


def test_reorder_rates_average_users_rates(report, purchases):
    user_rates = purchases[~purchases["is_first_order"]].groupby(["department", "user_id"])["is_reorder"].mean()
    rates = report.warehouse.fetch_rows("select label, rate from report_reorder_rates where dimension = 'department'")
    assert dict(rates) == pytest.approx(user_rates.groupby("department").mean().to_dict(), abs=1e-6)


def test_cohorts_match_reference(report, purchases):
    first_months = purchases.groupby("user_id")["month"].min()
    rows = report.warehouse.fetch_rows("from report_cohorts")
    assert rows
    for cohort, months_later, user_count, retention in rows:
        users = set(first_months.index[first_months == cohort])
        returned = users & set(purchases.loc[purchases["month"] == pd.Period(cohort) + months_later, "user_id"])
        assert (user_count, retention) == (len(users), pytest.approx(len(returned) / len(users)))


def test_order_rates_match_reference(report, purchases):
    weeks = (pd.Timestamp(report.warehouse.fetch_scalar("select as_of from settings")) - purchases["day"]).dt.days
    weeks = (weeks - 1) // 7
    expected = []
    for week in range(8):
        audience = set(purchases.loc[weeks.between(week + 1, week + 13), "user_id"])
        expected.append(("buyers", week, len(audience), len(audience & set(purchases.loc[weeks == week, "user_id"]))))
    assert report.warehouse.fetch_rows("from report_order_rates order by period") == expected


def test_daily_mean_ignores_closed_days(report):
    report.edit("delete from orders where weekday = 0", rebuild=["report_daily_demand"])
    counts = dict(report.warehouse.fetch_rows("select day, count(*) from orders group by all"))
    latest = [count for day, count in counts.items() if day > max(counts) - 28]
    assert len(latest) == 24
    mean = report.warehouse.fetch_scalar("select arg_max(mean_28_days, day) from report_daily_demand")
    assert mean == pytest.approx(sum(latest) / 24)


def test_mix_omits_incomplete_months(report):
    first, *complete, last = (
        month
        for (month,) in report.warehouse.fetch_rows(
            "select distinct part from report_mix where split = 'month' order by 1"
        )
    )
    report.edit(
        f"update plan set first_day = date '{first}-02' - date '1970-01-01'; update settings set as_of = '{last}-02'",
        rebuild=["report_orders", "report_mix"],
    )
    months = report.warehouse.fetch_rows("select distinct part from report_mix where split = 'month' order by 1")
    assert complete and [month for (month,) in months] == complete


def test_examples_are_shared_by_three_users(report):
    examples = report.warehouse.fetch_records("from report_examples")
    entries = report.warehouse.fetch_records("from recommendations where rank <= 5 and user_id is not null")
    assert {row["list"] for row in examples} >= {"top", "buy_again", "discover"}
    for example in examples:
        pattern = re.sub(r"\\{\w+\\}", ".+", re.escape(example["reason"]))
        users = {
            row["user_id"]
            for row in entries
            if (row["list"], row["name"]) == (example["list"], example["name"]) and re.fullmatch(pattern, row["reason"])
        }
        assert len(users) == example["user_count"] >= 3
        assert "2024" not in example["reason"]


def test_product_errors_match_published_test_lists(report):
    expected = report.warehouse.fetch_rows("""
        select product_id, count(*), count(*) filter (is_hit), count(distinct user_key)
        from backtest_lists natural join held_out_queries natural join published_strategies
        inner join catalogue using (product_key)
        where fold = 'test' and list = 'top' and list_rank <= 10 group by all having count(distinct user_key) >= 3
    """)
    actual = report.warehouse.fetch_rows(
        "select product_id, listed_count, hit_count, listed_user_count from report_product_errors "
        "where listed_user_count >= 3"
    )
    assert expected and sorted(actual) == sorted(expected)


def test_marts_name_nothing_that_only_two_users_bought(report):
    tables = ["report_top_products", "report_reorder_rates", "report_shares", "report_mix", "report_examples"]
    users = "(select user_key from user_index where not is_guest order by event_count desc, user_key limit 2)"
    deletions = (
        f"delete from {table} where user_key not in {users}"
        for table in ("purchases", "orders", "keyed_events", "query_cuts")
    )
    report.edit(";".join(deletions), rebuild=["report_orders", *tables])
    assert report.warehouse.fetch_scalar("select count(*) from report_orders") > 10
    assert [table for table in tables if report.warehouse.fetch_rows(f"from {table}")] == []


def test_refresh_keeps_dated_verdict_and_drops_blocked_products(two_task_shop, tmp_path):
    workspace = copy_workspace(two_task_shop, tmp_path / "copy")
    path = workspace.directory / "published" / "report.html"
    before = html.unescape(path.read_text())
    products = pd.read_csv(SEEDS / "seed_products.csv").sort_values("product_id")
    blocked = products[[f">{name}<" in before for name in products["name"]]]
    assert len(blocked) >= 5
    for record_path in (workspace.directory / ".basketry" / "runs").glob("*/record.json"):
        record = json.loads(record_path.read_text()) | {"trained_at": "2024-02-03T10:00:00+00:00"}
        record_path.write_text(json.dumps(record))
    recipe = (workspace.directory / "basketry.yml").read_text()
    rules = json.dumps({"blocked_products": list(blocked["product_id"])})
    (workspace.directory / "basketry.yml").write_text(f"{recipe}\nrules: {rules}\n")
    workspace.run(train=False)
    after = html.unescape(path.read_text())
    assert before.split("<h1>")[1].split("</h1>")[0] in after
    assert "at the training of 3 Feb 2024" in after and "Cart · trained 3 Feb 2024" in after
    other_names = " ".join(products["name"].drop(blocked.index))
    assert [name for name in blocked["name"] if name in after and name not in other_names] == []
