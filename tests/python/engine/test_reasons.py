"""Published text is true, names no blocked product, and rests on three distinct buyers."""

import re
from collections import Counter

import pandas as pd
import pytest
from published_lists import read_published, read_purchases

from replay import Replay
from shops import read_seed_events

MIN_BUYER_COUNT = 3
AS_OF = pd.Timestamp("2024-07-01")


def test_history_reasons_are_true(period_shop):
    purchases = read_purchases().assign(day=lambda rows: rows["occurred_at"].dt.normalize())
    histories = purchases.groupby(["user_id", "product_id"]).agg(
        first_day=("day", "min"), last_day=("day", "max"), day_count=("day", "nunique"), orders=("order_id", "nunique")
    )
    event_types = read_seed_events().groupby(["user_id", "product_id"])["event_type"].agg(set).to_dict()
    rows = read_published(period_shop).join(histories, on=["user_id", "product_id"])
    for row in rows.itertuples():
        assert bool(re.match(r"You (buy|bought|have bought) this", row.reason)) == (row.orders > 0)
        if match := re.fullmatch(r"You buy this about every (\d+) days; last time was (\S+)", row.reason):
            assert abs(int(match[1]) - (row.last_day - row.first_day).days / (row.day_count - 1)) <= 0.5
            assert pd.Timestamp(match[2]) == row.last_day
            # A user who has missed two purchases no longer buys at that interval.
            assert (AS_OF - row.last_day).days <= 2 * int(match[1])
        elif match := re.fullmatch(r"You have bought this (\d+) times", row.reason):
            assert int(match[1]) == row.orders > 1
        elif match := re.fullmatch(r"You bought this on (\S+)", row.reason):
            assert pd.Timestamp(match[1]) == row.last_day
        elif event_type := {"viewed_before": "click", "carted_before": "cart"}.get(row.reason_code):
            assert event_type in event_types[row.user_id, row.product_id]
    counts = Counter(rows["reason_code"])
    assert min(counts[code] for code in ("regular_purchase", "bought_often", "bought_recently")) > 100


def test_undated_reasons_are_true(basket_shop):
    events = basket_shop.query("select user_id, product_id, order_number from events")
    counts, totals = events.value_counts(["user_id", "product_id"]), events.groupby("user_id")["order_number"].nunique()
    rows = read_published(basket_shop).query("reason_code == 'in_orders'")
    assert len(rows) > 100
    for row in rows.itertuples():
        assert row.reason == f"This was in {counts[row.user_id, row.product_id]} of your {totals[row.user_id]} orders"


def test_pair_reasons_name_users_product_with_three_buyers(all_tasks):
    rows = all_tasks.fetch_frame("from recommendations where reason_code = 'bought_together' and task like 'next%'")
    lines = all_tasks.fetch_frame("""
        select order_id, name, coalesce(user_id, session_id, order_id) as buyer
        from events inner join products using (product_id) where event_type = 'order'
    """)
    buyer_counts = lines.merge(lines, on=["order_id", "buyer"]).groupby(["name_x", "name_y"])["buyer"].nunique()
    purchases = lines.groupby("buyer")["name"].agg(set)
    assert len(rows) > 100
    for row in rows.itertuples():
        seed_name = re.fullmatch(r"Bought together with (.+) by other shoppers", row.reason)[1]
        assert seed_name in purchases[row.user_id]
        assert buyer_counts[seed_name, row.name] >= MIN_BUYER_COUNT


def test_best_seller_reason_is_limited_to_top_of_small_catalogue(period_shop):
    sales = period_shop.query("from product_features").set_index("product_id")["sales_last_period"]
    claimed = period_shop.query("""
        select product_id from main_internal.product_reasons inner join catalogue using (product_key)
        where reason_code = 'best_seller'
    """)["product_id"]
    assert len(claimed) > 5
    assert sales[claimed].min() > sales.median()


def test_blocked_product_is_named_in_no_published_text(all_tasks, period_shop):
    assert read_published(period_shop)["reason"].str.contains("Spaghetti").any()
    for table in ("recommendations", "related_products"):
        assert all_tasks.fetch_rows(f"from {table} as entry where entry::varchar like '%Spaghetti%'") == []


@pytest.mark.parametrize("buyer_count", [MIN_BUYER_COUNT - 1, MIN_BUYER_COUNT])
def test_pairs_and_popularity_need_three_distinct_buyers(buyer_count):
    """However often two buyers repeat a basket, nothing published reveals it."""
    baskets = {f"buyer {number}": ["test kit", "vitamins"] for number in range(buyer_count)}
    baskets |= {f"other {number}": [f"staple {number}"] for number in range(12)}
    events = [
        {"user_id": user, "order_id": f"{user} {day}", "product_id": product, "position": position, "quantity": 1}
        | {"session_id": f"{user} {day}", "event_type": "order", "occurred_at": AS_OF - pd.Timedelta(days=day)}
        for user, products in baskets.items()
        for day in range(1, 30, 3)
        for position, product in enumerate(products, 1)
    ]
    live_events = [{"order_id": "live", "product_id": "test kit", "event_type": "cart", "position": 1}]
    recipe = {"task": ["next_period", "cart", "session"], "extras": "neighbours", "backtest": False}
    tables = ("association_rules", "markov_transitions", "covisitation_pairs", "related_products")
    replay = Replay.create(recipe, events=events, live_events=live_events).build("recommendations", *tables)
    is_published = buyer_count >= MIN_BUYER_COUNT
    for table in tables:
        assert replay.fetch_rows(f"select distinct buyer_count from {table}") == [(buyer_count,)] * is_published, table
    codes = replay.fetch_rows("""
        select distinct reason_code from recommendations
        where product_id = 'vitamins' and coalesce(user_id, '') not like 'buyer%'
    """)
    expected = {"bought_together", "viewed_together", "best_seller"} if is_published else {"in_range"}
    assert {code for (code,) in codes} == expected
