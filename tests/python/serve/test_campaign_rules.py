"""The campaign rules in the published lists. test_batch_equality holds requests equal to them."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from basketry.errors import UsageError
from basketry.publish.campaign_checks import check_campaign_inputs, check_reason_templates
from basketry.recipe import validate_recipe
from replay import Replay

AS_OF = pd.Timestamp("2024-07-05")
TREATED_LISTS = """
    from recommendations semi join (from experiment_groups where not is_control) using (user_id)
    where list != 'due' order by rank
"""


def read_purchases(shop):
    return shop.query("""
        select user_id, product_id, max(occurred_at)::date as day, sum(quantity) as quantity from events
        where event_type = 'order' and user_id is not null group by user_id, product_id, order_id, occurred_at::date
    """)


def compute_factors(shop):
    """Each eligible product's boost times the square root of its relative margin."""
    products = shop.query("""
        select product_id, department, price, cost, usual_price, units, orders
        from catalogue left join (from main_internal.product_totals where snapshot_id = 0) using (product_key)
        where is_available and not is_blocked
    """).set_index("product_id")
    prices = products["price"].fillna(products["usual_price"])
    costs = products["cost"].fillna(prices * (products["cost"] / prices).median())
    margins = (prices - costs) * (products["units"] / products["orders"]).astype(float).fillna(1)
    assert (margins < 0).any()
    boosts = pd.Series(np.where(products["department"] == "Produce", 4.0, 1.0), products.index)
    boosts["p02"] = 0.1
    return boosts * (margins / margins[margins > 0].median()).fillna(1).clip(lower=0.01) ** 0.5


def test_campaign_lists_equal_reference(campaign_shop, period_shop):
    factors = compute_factors(campaign_shop).to_dict()
    last_days = read_purchases(campaign_shop).groupby(["user_id", "product_id"])["day"].max().to_dict()
    listed = set(period_shop.query("select user_id, list, product_id from recommendations").itertuples(index=False))
    pools = campaign_shop.query("""
        select user_id, list[6:] as list, product_id, category, variant_key, score, probability
        from main_internal.scores inner join experiment_groups using (query_id) inner join catalogue using (product_key)
        where list like 'pool:%' and user_id in (select user_id from events where event_type = 'order')
    """)
    published = campaign_shop.query(TREATED_LISTS).groupby(["user_id", "list"])[["product_id", "probability"]].agg(list)
    assert pools["user_id"].nunique() > 100

    def get_last_day(row):
        return last_days.get((row.user_id, row.product_id), pd.Timestamp.min)

    def get_sort_key(row):
        is_rotated = (row.user_id, row.list, row.product_id) in listed and get_last_day(row) < pd.Timestamp(2024, 7, 1)
        weight = factors[row.product_id] / (1 + np.exp(-row.score))
        return {"p60": 1, "p07": 2}.get(row.product_id, 3), is_rotated, -weight

    for (user_id, name), pool in pools.groupby(["user_id", "list"]):
        expected, variants, categories = [], Counter(), Counter()
        for row in sorted(pool.itertuples(), key=get_sort_key):
            if get_last_day(row) < AS_OF - pd.Timedelta(days=1):
                variants[row.variant_key] += 1
                categories[row.category] += variants[row.variant_key] == 1
                if name == "buy_again" or (variants[row.variant_key] == 1 and categories[row.category] <= 3):
                    expected.append(row)
        if expected:
            actual = published.loc[user_id, name]
            assert actual["product_id"] == [row.product_id for row in expected[:20]], (user_id, name)
            assert actual["probability"] == pytest.approx([row.probability for row in expected[:20]])


def test_pin_loses_to_block_stock_and_excluded_pair(campaign_shop):
    rows = campaign_shop.query(TREATED_LISTS)
    assert not rows["product_id"].isin(["p61", "p62"]).any()
    assert rows.query("product_id == 'p60' and user_id < 'u050'").empty
    first = rows.query("list == 'top' and rank == 1 and user_id >= 'u050'")
    assert (first["product_id"] == "p60").mean() > 0.9


def test_control_lists_ignore_campaign_rules(campaign_shop):
    rows = campaign_shop.query("""
        from recommendations semi join (from experiment_groups where is_control) using (user_id)
        where list = 'top' order by rank
    """)
    assert rows["user_id"].nunique() > 20
    assert rows.groupby("user_id")["score"].is_monotonic_decreasing.all()
    assert (rows.groupby("user_id").size() == 20).all()


def test_due_omits_recent_purchases():
    rows = [
        {"user_id": "u", "product_id": "tea", "occurred_at": AS_OF - pd.Timedelta(days=days), "quantity": 1}
        for days in (4, 11, 18)
    ]
    events = pd.DataFrame(rows).assign(event_type="order")
    recipe = validate_recipe({"task": "next_period", "as_of": AS_OF.date(), "rules": {"recent_purchase_days": 4}}, "")
    replay = Replay.create(dict(recipe.list_sql_rows()) | {"backtest": False}, events=events).build("due_products")
    assert replay.fetch_rows("from due_products") == []
    replay.delete_rows("recent_purchases")
    assert len(replay.fetch_rows("from due_products")) == 1


def test_reason_template_is_literal_text_with_parameters(campaign_shop):
    rows = campaign_shop.query("from recommendations where reason_code = 'regular_purchase'")
    assert len(rows) > 50
    for row in rows.itertuples():
        parameters = json.loads(row.reason_parameters)
        assert row.reason == f"{parameters['date']}: alle {parameters['days']:d} Tage {{{{ 1 }}}}'; --"


def test_usual_quantity_is_lower_median_of_orders(period_shop):
    medians = read_purchases(period_shop).groupby(["user_id", "product_id"])["quantity"].quantile(0.5, "lower")
    rows = period_shop.query("from recommendations").join(medians, on=["user_id", "product_id"])
    assert rows["quantity"].nunique() > 1
    np.testing.assert_array_equal(rows["usual_quantity"], rows["quantity"])


def test_campaign_costs_start_from_leaderboard(experiment_shop, period_shop):
    costs = experiment_shop.query("""
        select costs.*, test from campaign_costs as costs
        inner join (from leaderboard where is_published) using (task, list)
    """)
    assert set(costs["rule"]) == {"all", "boosts", "pins", "recent_purchase_days", "revenue_weight"}
    assert set(costs["task"]) == {"cart", "session"}
    np.testing.assert_allclose(costs["without_rule"], costs["test"], atol=1e-6)
    cart = costs.query("task == 'cart'").set_index("rule")
    assert cart["with_rule"].nunique() == len(cart)
    assert cart.loc["pins", "metric_change"] < -0.05
    for shop, has_section in ((experiment_shop, True), (period_shop, False)):
        assert ("Ranking by revenue" in (shop.directory / "published" / "report.html").read_text()) == has_section


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"boosts": [{"products": "a"}]}, "rules.boosts.factor is required"),
        ({"boosts": [{"products": "a", "factor": 0}]}, "rules.boosts.factor can't be"),
        ({"boosts": [{"factor": 2}]}, "rules.boosts: an entry needs products"),
        ({"pins": [{"products": "a", "starts_on": "2024-02-01", "ends_on": "2024-01-01"}]}, "is before starts_on"),
        ({"pins": [{"products": list(map(str, range(501)))}]}, "at most 500"),
        ({"revenue_weight": 1, "margin_weight": 1}, "not both"),
        ({"reason_templates": {"popular": ""}}, "rules.reason_templates.popular can't be"),
        ({"reason_templates": {"populer": "x"}}, 'unknown code "populer"'),
        ({"reason_templates": {"in_orders": "{days}"}}, "unknown parameter {days}. .*: {count}, {total}"),
        ({"margin_weight": 1}, "margin_weight needs a column cost"),
        ({"pins": [{"products": "a", "ends_on": "2024-01-01"}]}, "pins with dates needs dated events"),
    ],
)
def test_invalid_campaign_rule_is_refused(rules, message, undated_replay):
    with pytest.raises(UsageError, match=message):
        recipe = validate_recipe({"rules": rules}, "basketry.yml")
        check_campaign_inputs(undated_replay, recipe)
        check_reason_templates(recipe.rules.reason_templates, undated_replay.fetch_rows("from reason_templates"))


@pytest.fixture(scope="module")
def undated_replay():
    events = [{"user_id": "u", "product_id": "a", "order_number": 1, "price": 2}]
    return Replay.create(events=events).build("reason_templates")
