"""The SQL's arithmetic against a slow reference, on seeded random orders."""

import random
from collections import Counter, defaultdict
from itertools import accumulate, pairwise
from statistics import mean, stdev

import pandas as pd
import pytest
from mlxtend.frequent_patterns import apriori, association_rules

from replay import Replay, approximate

PRODUCTS = "abcdefgh"
CATEGORIES = dict(zip(PRODUCTS, "xxxyyzzw", strict=True))
MIN_BUYER_COUNT = 3


def generate_orders(seed, user_count):
    """For each user, their orders from the oldest, as (days since the previous order, products in cart order)."""
    generator = random.Random(seed)
    users = [
        [
            (generator.randint(1, 30), generator.sample(PRODUCTS, generator.randint(1, 4)))
            for _ in range(generator.randint(1, 8))
        ]
        for _ in range(user_count)
    ]
    # One user repeats a pair that nobody else buys.
    return [*users, [(9, ["g", "h"])] * 6]


@pytest.fixture(scope="module", params=[(0, 6), (1, 40)], ids=str)
def shop(request):
    return generate_orders(*request.param)


@pytest.fixture(scope="module")
def replay(shop):
    events = [
        {"user_id": str(user), "product_id": product, "order_number": number, "position": position}
        | {"days_since_prior_order": gap if number > 1 else None, "event_type": "order", "quantity": 1}
        for user, orders in enumerate(shop)
        for number, (gap, basket) in enumerate(orders, 1)
        for position, product in enumerate(basket, 1)
    ]
    products = [{"product_id": key, "category": value, "department": "all"} for key, value in CATEGORIES.items()]
    return Replay.create({"train_periods": 1, "extras": "markov"}, events=events, products=products)


def read_rows(replay, model, *keys):
    return {tuple(map(row.get, keys)): row for row in replay.build(model).fetch_records(f"from {model}")}


def assert_values(row, **expected):
    assert {name: row[name] for name in expected} == approximate(expected)


def compute_timing(orders, products):
    """The indices of the orders with any of `products`, the days since the last of them, and their gaps in days."""
    days = list(accumulate(gap for gap, _ in orders))
    indices = [index for index, (_, basket) in enumerate(orders) if set(basket) & set(products)]
    gaps = [days[later] - days[earlier] for earlier, later in pairwise(indices)]
    return indices, days[-1] - days[indices[-1]] if indices else None, gaps


def compute_mean(values):
    return mean(values) if values else None


def compute_population_gap(shop, products):
    return compute_mean([mean(gaps) for orders in shop if (gaps := compute_timing(orders, products)[2])])


def divide(numerator, denominator):
    return numerator / denominator if denominator else None


def test_user_product_features_equal_reference(replay, shop):
    rows = read_rows(replay, "user_product_features", "user_id", "product_id")
    assert set(rows) == {(str(user), key) for user, orders in enumerate(shop) for _, basket in orders for key in basket}
    for (user, product), row in rows.items():
        orders = shop[int(user)]
        category = [other for other in PRODUCTS if CATEGORIES[other] == CATEGORIES[product]]
        indices, days_since, gaps = compute_timing(orders, product)
        category_indices, category_days_since, category_gaps = compute_timing(orders, category)
        last_index, count = len(orders) - 1, len(indices)
        assert_values(
            row,
            times_ordered=count,
            orders_since_last=last_index - indices[-1],
            reorder_rate=(count - 1) / count,
            reorder_score=(count - 1) / (last_index - indices[-1] + 1),
            order_share=count / len(orders),
            mean_position=mean(orders[index][1].index(product) + 1 for index in indices),
            mean_relative_position=mean((orders[i][1].index(product) + 1) / len(orders[i][1]) for i in indices),
            streak_length=next(length for length in range(len(orders) + 1) if last_index - length not in indices),
            times_in_last_5_orders=sum(index > last_index - 5 for index in indices),
            rate_since_first=count / (len(orders) - indices[0]),
            count_decayed_6_orders=sum(0.5 ** ((last_index - index) / 6) for index in indices),
            decayed_frequency=sum(0.5 ** (sum(gap for gap, _ in orders[index + 1 :]) / 60) for index in indices),
            days_since_last=days_since,
            mean_gap_days=compute_mean(gaps),
            due_ratio=divide(days_since, compute_mean(gaps)),
            longest_gap_ratio=divide(days_since, max(gaps, default=None)),
            latest_gap_ratio=divide(days_since, gaps and gaps[-1]),
            everyones_due_ratio=divide(days_since, compute_population_gap(shop, product)),
            category_order_share=len(category_indices) / len(orders),
            category_due_ratio=divide(category_days_since, compute_mean(category_gaps)),
            category_everyones_due_ratio=divide(category_days_since, compute_population_gap(shop, category)),
            category_loyalty=count / len(category_indices),
            department_loyalty=count / len(orders),
            orders_from_product_to_category=category_indices[-1] - indices[-1],
        )


def test_user_features_equal_reference(replay, shop):
    rows = read_rows(replay, "user_features", "user_id")
    for user, orders in enumerate(shop):
        lines, gaps = [product for _, basket in orders for product in basket], [gap for gap, _ in orders[1:]]
        assert_values(
            rows[str(user),],
            order_count=len(orders),
            mean_cart_size=len(lines) / len(orders),
            reorder_rate=1 - len(set(lines)) / len(lines),
            variety=len(set(lines)) / len(lines),
            mean_days_between_orders=compute_mean(gaps),
            deviation_days_between_orders=round(stdev(gaps), 4) if len(gaps) > 1 else None,
            last_order_size=len(orders[-1][1]),
            distinct_categories=len({CATEGORIES[product] for product in lines}),
        )


def test_product_features_equal_reference(replay, shop):
    rows, baskets = read_rows(replay, "product_features", "product_id"), [row[1] for orders in shop for row in orders]
    sales = Counter(product for basket in baskets for product in basket)
    for product, count in sales.items():
        buyer_counts = [len(indices) for orders in shop if (indices := compute_timing(orders, product)[0])]
        assert_values(
            rows[product,],
            orders=count,
            buyers=len(buyer_counts),
            reorder_rate=1 - len(buyer_counts) / count,
            mean_position=mean(basket.index(product) + 1 for basket in baskets if product in basket),
            popularity=count / max(sales.values()),
            popularity_rank=1 + sum(other > count for other in sales.values()),
            one_time_buyer_share=buyer_counts.count(1) / len(buyer_counts),
        )


def test_transitions_equal_reference_and_need_three_buyers(replay, shop):
    buyers, totals = defaultdict(list), Counter()
    for user, orders in enumerate(shop):
        for pair in (pair for _, basket in orders for pair in pairwise(basket)):
            buyers[pair].append(user)
            totals[pair[0]] += 1
    rows = read_rows(replay, "markov_transitions", "product_id", "next_product_id")
    assert set(rows) == {pair for pair, users in buyers.items() if len(set(users)) >= MIN_BUYER_COUNT}
    for pair, row in rows.items():
        assert_values(row, probability=len(buyers[pair]) / totals[pair[0]], buyer_count=len(set(buyers[pair])))


def test_position_probabilities_equal_reference(replay, shop):
    counts = Counter(entry for orders in shop for _, basket in orders for entry in enumerate(basket))
    totals = Counter(index for index, _ in counts.elements())
    rows = replay.build("position_probabilities").fetch_rows("""
        select position, product_id, probability from position_probabilities
        inner join catalogue on other_key = product_key where snapshot_id = 0
    """)
    assert {row[:2]: row[2] for row in rows} == pytest.approx({key: counts[key] / totals[key[0]] for key in counts})


def test_replacements_equal_reference_and_need_three_buyers(replay, shop):
    buyers = defaultdict(list)
    for user, orders in enumerate(shop):
        for (_, before), (_, after) in pairwise(orders):
            for dropped in set(before) - set(after):
                for added in set(after) - set(before):
                    if CATEGORIES[dropped] == CATEGORIES[added]:
                        buyers[dropped, added].append(user)
    rows = replay.build("product_replacements").fetch_rows("""
        select products.product_id, others.product_id, replacements, buyer_count from product_replacements
        inner join catalogue as products using (product_key)
        inner join catalogue as others on other_key = others.product_key
    """)
    expected = {pair: (len(users), len(set(users))) for pair, users in buyers.items()}
    assert {row[:2]: row[2:] for row in rows} == {
        key: row for key, row in expected.items() if row[1] >= MIN_BUYER_COUNT
    }


def test_association_rules_equal_mlxtend_and_need_three_buyers(all_tasks):
    lines = all_tasks.fetch_frame("""
        select order_id, product_id, coalesce(user_id, session_id, order_id) as buyer
        from events where event_type = 'order'
    """)
    table = pd.crosstab(lines["order_id"], lines["product_id"]) > 0
    buyer_counts = (
        lines.merge(lines, on=["order_id", "buyer"]).groupby(["product_id_x", "product_id_y"])["buyer"].nunique()
    )
    min_baskets = all_tasks.fetch_scalar("select min_pair_baskets from plan")
    frequent = apriori(table, (min_baskets - 0.5) / len(table), use_colnames=True, max_len=2)
    rules = association_rules(frequent, len(table), metric="lift", min_threshold=1 + 1e-9)
    expected = {(*rule.antecedents, *rule.consequents): rule for rule in rules.itertuples()}
    rows = read_rows(all_tasks, "association_rules", "product_id", "other_product_id")
    assert set(rows) == {pair for pair in expected if buyer_counts[pair] >= MIN_BUYER_COUNT}
    assert 100 < len(rows) < len(expected)
    for pair, row in rows.items():
        rule = expected[pair]
        assert_values(row, support=rule.support, confidence=rule.confidence, lift=rule.lift)
        assert row["buyer_count"] == buyer_counts[pair]
