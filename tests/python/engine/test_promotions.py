"""Planned promotions as features and candidates."""

import math
import random
from collections import Counter, defaultdict
from datetime import date, timedelta

import pandas as pd
import pytest

from replay import Replay, approximate

AS_OF = date(2024, 4, 1)
HORIZON_DAYS = 10
PRODUCTS = list("abcdef")
RANDOM = random.Random(0)
EVENTS = [
    {"user_id": f"user {user}", "order_id": f"{user} {day}", "product_id": product, "event_type": "order"}
    | {"quantity": 1, "occurred_at": pd.Timestamp(AS_OF - timedelta(day))}
    for day in range(1, 141)
    for user in range(3)
    for product in PRODUCTS
    if day == 140 or RANDOM.random() < 0.2
]
PROMOTIONS = [
    {"product_id": RANDOM.choice([*PRODUCTS, "unknown"]), "kind": RANDOM.choice(["flyer", "it's {{ 1 }}", None])}
    | {"starts_on": (start := AS_OF + timedelta(RANDOM.randint(-100, 20)))}
    | {"ends_on": start + timedelta(RANDOM.randint(0, 20))}
    | {"reach": RANDOM.choice([0.25, 1, None]), "discount": RANDOM.choice([0.1, 0.3, None])}
    for _ in range(80)
]


def build_shop(promotions, events=EVENTS):
    recipe = {"as_of": AS_OF, "horizon_days": HORIZON_DAYS, "train_periods": 1, "blocked_products": "a"}
    return Replay.create(recipe, events=events, promotions=promotions).build("shared_candidates")


@pytest.fixture(scope="module")
def shop():
    return build_shop(PROMOTIONS)


def list_days(snapshot_id, periods_ago):
    first_day = AS_OF - timedelta(7 * (snapshot_id + periods_ago + 1))
    return [first_day + timedelta(offset) for offset in range(HORIZON_DAYS if periods_ago < 0 else 7)]


def compute_exposures(snapshot_id):
    """By periods_ago, product and kind."""
    exposures = Counter()
    for periods_ago in range(-1, 8):
        days = list_days(snapshot_id, periods_ago)
        for row in PROMOTIONS:
            for day in days:
                if row["starts_on"] <= day <= row["ends_on"] and row["product_id"] in PRODUCTS:
                    exposures[periods_ago, row["product_id"], row["kind"] or ""] += (row["reach"] or 1) / len(days)
    return {key: min(value, 1) for key, value in exposures.items()}


def read_snapshot(replay, table, snapshot_id):
    return replay.fetch_rows(f"from {table} where snapshot_id = {snapshot_id} order by all")


@pytest.mark.parametrize("snapshot_id", [0, 4])
def test_promotion_features_equal_reference(shop, snapshot_id):
    exposures = compute_exposures(snapshot_id)
    source = f"inner join catalogue using (product_key) where snapshot_id = {snapshot_id}"
    rows = shop.fetch_rows(f"select periods_ago, product_id, kind, exposure from known_promotions {source}")
    assert {row[:3]: row[3] for row in rows} == approximate(exposures)

    orders = Counter(
        ((AS_OF - timedelta(1) - row["occurred_at"].date()).days // 7 - snapshot_id, row["product_id"])
        for row in EVENTS
    )
    promoted, usual, intensities = Counter(), Counter(), defaultdict(Counter)
    for (periods_ago, product, kind), exposure in exposures.items():
        if periods_ago >= 0:
            promoted[kind] += exposure * orders[periods_ago, product]
            usual[kind] += exposure * sum(orders[period, product] for period in range(13)) / 13
    for (periods_ago, product, kind), exposure in exposures.items():
        intensities[product][periods_ago] += exposure * max(math.log((promoted[kind] + 26) / (usual[kind] + 20)), 0.05)
    rows = shop.fetch_records(f"from product_promotions {source}")
    assert len(rows) == len(intensities)
    for row in rows:
        product = row["product_id"]
        planned, past = intensities[product][-1], [intensities[product][period] for period in range(8)]
        usual_orders = sum(orders[period, product] * 0.5 ** (period / 8) for period in range(20)) * (1 - 0.5 ** (1 / 8))
        weighted_orders = sum(value * orders[period, product] for period, value in enumerate(past))
        promoted_orders = (weighted_orders + usual_orders / 10) / (sum(past) + 0.1)
        recent = sum(value * 0.5 ** (period / 1.5) for period, value in enumerate(past)) * (1 - 0.5 ** (1 / 1.5))
        expected = {
            "planned_intensity": planned,
            "last_period_intensity": past[0],
            "past_intensity_sum": sum(past),
            "intensity_change": planned - recent,
            "promoted_orders": promoted_orders,
            "promoted_uplift": (promoted_orders + 1) / (usual_orders + 1),
            "planned_demand": planned * (promoted_orders + 0.5),
        }
        assert {name: row[name] for name in expected} == approximate(expected)


def test_query_sees_only_promotions_of_own_period_or_earlier(shop):
    """Every later day of every promotion is removed, and so is every order after the cutoff but one a day."""
    snapshot_id = 4
    cutoff, *_, last_day = list_days(snapshot_id, -1)
    promotions = [
        row | {"ends_on": min(row["ends_on"], last_day)} for row in PROMOTIONS if row["starts_on"] <= last_day
    ]
    later_events = {row["occurred_at"]: row for row in EVENTS if row["occurred_at"].date() >= cutoff}
    events = [*(row for row in EVENTS if row["occurred_at"].date() < cutoff), *later_events.values()]
    truncated = build_shop(promotions, events)
    for table in ("known_promotions", "product_promotions", "shared_candidates"):
        assert read_snapshot(truncated, table, snapshot_id) == read_snapshot(shop, table, snapshot_id) != []
        assert read_snapshot(truncated, table, 0) != read_snapshot(shop, table, 0)
    readers = {name for name, node in shop.graph.nodes.items() if "stg_promotions" in node.parents}
    assert readers == {"known_promotions"}


def test_source_promoted_proposes_eligible_products_planned_for_horizon(shop):
    planned = {product for periods_ago, product, _ in compute_exposures(0) if periods_ago < 0}
    rows = shop.fetch_rows("""
        select product_id from shared_candidates inner join catalogue using (product_key)
        where snapshot_id = 0 and source = 'promoted'
    """)
    assert "a" in planned
    assert {product for (product,) in rows} == planned - {"a"}


def test_shop_without_promotions_has_no_rows():
    replay = Replay.create({"train_periods": 1}, events=EVENTS).build("product_promotions")
    assert replay.fetch_rows("from known_promotions") == replay.fetch_rows("from product_promotions") == []
