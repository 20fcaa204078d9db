"""Every metric against a slow reference, on real backtests and on generated lists."""

from collections import defaultdict
from contextlib import closing
from itertools import pairwise
from math import log, log2
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replay import Replay, read_seed_tables

OVERALL_WEIGHTS = {"click": 0.1, "cart": 0.3, "order": 0.6}


def compute_metrics(products, labels, k):
    ranks = [rank for rank, product in enumerate(products[:k], 1) if product in labels]
    precision, recall, possible_hits = len(ranks) / k, len(ranks) / len(labels), min(k, len(labels))
    values = {
        "precision": precision,
        "recall": recall,
        "f1": 2 * precision * recall / (precision + recall) if ranks else 0,
        "ndcg": sum(1 / log2(rank + 1) for rank in ranks) / sum(1 / log2(index + 2) for index in range(possible_hits)),
        "hit_rate": int(bool(ranks)),
    }
    return values | {
        "composite": fmean(values.values()),
        "map": sum(number / rank for number, rank in enumerate(ranks, 1)) / possible_hits,
        "hits": len(ranks),
        "possible_hits": possible_hits,
    }


def read_backtest(warehouse):
    """For each list and strategy, each test query's (listed products, labels, weight)."""
    weights = dict(warehouse.fetch_rows("select query_id, weight from held_out_queries where fold = 'test'"))
    labels, lists = defaultdict(set), defaultdict(lambda: defaultdict(list))
    specs = warehouse.fetch_records("from lists")
    for label in warehouse.fetch_records("from labels"):
        for spec in specs:
            if label["outcome"] == spec["outcome"] and spec["scope"] in ("all", ("new", "repeat")[label["is_repeat"]]):
                labels[spec["list"], label["query_id"]].add(label["product_key"])
    for name, strategy, query_id, product in warehouse.fetch_rows(
        "select list, strategy, query_id, product_key from backtest_lists order by list_rank"
    ):
        lists[name, strategy][query_id].append(product)
    return {
        key: [(products[query_id], labels[key[0], query_id], weight) for query_id, weight in weights.items()]
        for key, products in lists.items()
    }


def read_metrics(warehouse):
    rows = warehouse.fetch_rows("select list, strategy, metric, k, value from metrics where fold = 'test'")
    return {row[:4]: row[4] for row in rows}


def open_shop(shop):
    warehouse = shop.reader.connect()
    warehouse.execute("set search_path = 'main_internal,main'")
    return closing(warehouse)


def assert_ranked_metrics(warehouse):
    metrics, recalls = read_metrics(warehouse), defaultdict(dict)
    list_size = warehouse.fetch_scalar("select list_size from settings")
    cutoffs = {min(k, list_size) for k in (5, 10, 12, 20)}
    assert {key[3] for key in metrics} - {None} == cutoffs
    for (name, strategy), queries in read_backtest(warehouse).items():
        for k in cutoffs if name not in ("due", "reorder") else ():
            rows = [compute_metrics(products, labels, k) for products, labels, _ in queries if labels]
            expected = {metric: fmean(row[metric] for row in rows) for metric in rows[0]}
            expected["pooled_recall"] = expected.pop("hits") / expected.pop("possible_hits")
            assert {metric: metrics[name, strategy, metric, k] for metric in expected} == pytest.approx(expected)
            if k == max(cutoffs) and name in OVERALL_WEIGHTS:
                recalls[strategy][name] = expected["pooled_recall"]
    for strategy, values in recalls.items():
        if len(values) == max(map(len, recalls.values())):
            expected = fmean(values.values(), [OVERALL_WEIGHTS[name] for name in values])
            assert metrics["overall", strategy, "weighted_recall", max(cutoffs)] == pytest.approx(expected)


def test_ranked_metrics_equal_reference(any_shop):
    """The cart shop's list_size is 15, so it has no cutoff of 20."""
    with open_shop(any_shop) as warehouse:
        assert_ranked_metrics(warehouse)


product_keys = st.integers(1, 30)
results = st.tuples(st.lists(product_keys, min_size=1, max_size=20, unique=True), st.sets(product_keys, min_size=1))


@pytest.fixture(scope="module")
def replay():
    query = {"task": "session", "fold": "test", "weight": 1.0, "snapshot_id": 1, "user_key": 1, "segment": ""}
    queries = [query | {"query_id": query_id} for query_id in range(4)]
    stubs = dict.fromkeys(["held_out_queries", "query_index", "queries"], queries)
    ranges = {"scope": "held_out_query", "task": "session", "first_key": 0, "last_key": 3}
    stubs["query_ranges"] = [ranges | {"first_profile": 0, "last_profile": 0}]
    stubs["due_outcomes"] = [query | {"query_id": -1, "product_key": 0, "decayed_frequency": 0, "is_hit": False}]
    return Replay.create({"task": "session"}, products=[{"product_id": "a"}], **stubs).build("model_tasks")


@settings(max_examples=8)
@given(st.dictionaries(st.sampled_from(list(OVERALL_WEIGHTS)), st.lists(results, min_size=1, max_size=4), min_size=1))
def test_session_metrics_equal_reference_on_any_lists(replay, generated):
    labels, entries = [], []
    for name, queries in generated.items():
        for query_id, (products, expected) in enumerate(queries):
            labels += [
                {"query_id": query_id, "outcome": name, "product_key": key, "is_repeat": False} for key in expected
            ]
            entries += [
                {"query_id": query_id, "list": name, "strategy": "any", "list_rank": rank, "product_key": key}
                for rank, key in enumerate(products, 1)
            ]
    replay.set_rows(
        "evaluated_strategies",
        [{"task": "session", "list": name, "strategy": "any", "only_fold": "test"} for name in generated],
    )
    replay.set_rows("labels", labels)
    replay.set_rows("list_entries", entries)
    assert_ranked_metrics(replay.build("metrics"))


def test_reorder_f1_counts_none_as_label(basket_shop):
    with open_shop(basket_shop) as warehouse:
        metrics, lists = read_metrics(warehouse), read_backtest(warehouse)
    for strategy in ("half", "threshold", "expected_f1", "last_order"):
        pairs = [(set(products), labels or {None}) for products, labels, _ in lists["reorder", strategy]]
        expected = fmean(2 * len(products & labels) / (len(products) + len(labels)) for products, labels in pairs)
        assert metrics["reorder", strategy, "f1", None] == pytest.approx(expected)


def test_due_precision_counts_users_without_purchase(period_shop):
    with open_shop(period_shop) as warehouse:
        metrics, queries = read_metrics(warehouse), read_backtest(warehouse)["due", "probability"]
    assert any(products and not labels for products, labels, _ in queries)
    hit_count = sum(len(set(products) & labels) * weight for products, labels, weight in queries)
    precision = hit_count / sum(len(products) * weight for products, _, weight in queries)
    assert metrics["due", "probability", "precision", None] == pytest.approx(precision)
    assert precision > metrics["due", "decayed_frequency", "precision", None]
    volumes = [metrics["due", name, "reminders_per_period", None] for name in ("probability", "decayed_frequency")]
    assert volumes[0] == volumes[1]


def test_calibration_metrics_equal_reference(basket_shop):
    with open_shop(basket_shop) as warehouse:
        metrics = read_metrics(warehouse)
        labels = set(warehouse.fetch_rows("select query_id, product_key from labels"))
        rows = warehouse.fetch_rows("""
            select query_id, product_key, probability from probabilities inner join query_index using (query_id)
            where fold = 'test'
        """)
    likelihoods = [probability if tuple(key) in labels else 1 - probability for *key, probability in rows]
    actual = {key[2]: value for key, value in metrics.items() if key[0] == "probabilities"}
    assert actual["brier_score"] == pytest.approx(fmean((1 - likelihood) ** 2 for likelihood in likelihoods))
    assert actual["log_loss"] == pytest.approx(fmean(-log(likelihood) for likelihood in likelihoods))
    assert actual["calibration_error"] < 0.02


@pytest.mark.parametrize("horizon_days", [3, 7, 10])
def test_labels_are_purchases_within_horizon(horizon_days):
    replay = Replay.create({"horizon_days": horizon_days, "train_periods": 2}, **read_seed_tables()).build("labels")
    actual = replay.fetch_rows("""
        select snapshot_id, user_id, product_id from labels
        inner join query_cuts using (query_id) inner join catalogue using (product_key) order by all
    """)
    expected = replay.fetch_rows(f"""
        select distinct snapshot_id, user_id, product_id
        from events, (select snapshot_id, date '1970-01-01' + cutoff_day as cutoff from snapshots)
        where event_type = 'order' and user_id is not null
            and occurred_at >= cutoff and occurred_at < cutoff + {horizon_days}
        order by all
    """)
    assert actual == expected != []
    cutoff_days = [day for (day,) in replay.fetch_rows("select cutoff_day from snapshots order by 1")]
    assert min(later - earlier for earlier, later in pairwise(cutoff_days)) >= horizon_days


def test_intervals_contain_stored_metrics(any_shop):
    board = any_shop.leaderboard().dropna(subset="test")
    assert ((board["test_low"] <= board["test"] + 1e-9) & (board["test"] <= board["test_high"] + 1e-9)).all()
    compared = any_shop.query("from comparisons where segment = 'everyone'").merge(board, on=["list", "strategy"])
    assert list(compared["value"]) == pytest.approx(list(compared["test"]), abs=1e-6) != []
