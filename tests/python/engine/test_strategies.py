"""The SQL strategies are complete by their own definitions, at a candidate budget of 40."""

from collections import defaultdict
from hashlib import md5

import pandas as pd
import pytest
from engine_inputs import LIST_SIZE, TASKS, create_inputs

from basketry.build.compiler import load_graph
from replay import Replay

STRATEGIES = load_graph().variables["strategies"]


def read_lists(replay, sql):
    """`sql` selects query_id, list, strategy, list_rank and product_key."""
    lists = defaultdict(list)
    for row in replay.fetch_records(f"from ({sql}) order by list_rank"):
        lists[row["query_id"], row["list"], row["strategy"]].append(row["product_key"])
    return lists


def assert_lists_equal_reference(replay, lists):
    """The reference scores the whole catalogue for each query."""
    columns = {column for declared in STRATEGIES.values() for tier in declared["tiers"] for column in tier}
    models = {column.split(".")[0] for column in columns} - {"product_ranks", "user_product_counts"}
    products = defaultdict(list)
    for row in replay.fetch_records(f"""
        select query_id, task, product_key, variant_key, user_product_counts.profile_id is not null as is_repeat,
            {", ".join(f'{column} as "{column}"' for column in columns)}
        from query_index inner join product_ranks using (snapshot_id) inner join catalogue using (product_key)
        left join (select * rename (query_id as profile_id) from user_product_counts) as user_product_counts
            using (profile_id, product_key)
        {" ".join(f"left join {model} using (query_id, product_key)" for model in models)}
        anti join query_exclusions using (query_id, product_key)
        where query_id in {sorted({key[0] for key in lists})}
    """):
        products[row["query_id"]].append(row)
    specs = {(row["task"], row["list"]): row for row in replay.fetch_records("from lists")}

    def get_sort_key(row, strategy):
        for index, tier in enumerate(STRATEGIES[strategy]["tiers"]):
            if any(row[column] is not None for column in tier):
                return index, -sum(weight * (row[column] or 0) for column, weight in tier.items()), row["product_key"]
        raise AssertionError(f"No tier of {strategy} scores the product {row['product_key']}.")

    for (query_id, name, strategy), actual in lists.items():
        spec, expected = specs[products[query_id][0]["task"], name], {}
        for row in sorted(products[query_id], key=lambda row, strategy=strategy: get_sort_key(row, strategy)):
            if spec["scope"] in ("all", "repeat" if row["is_repeat"] else "new"):
                expected.setdefault(row["variant_key" if spec["is_varied"] else "product_key"], row["product_key"])
        assert actual == list(expected.values())[:LIST_SIZE], (query_id, name, strategy)


@pytest.mark.parametrize("task", TASKS)
def test_backtest_strategies_equal_reference(all_tasks, task):
    sql = f"""
        select backtest_lists.* from backtest_lists
        inner join query_index using (query_id) inner join lists using (task, list)
        where task = '{task}' and not is_set and (query_id % 9 = 0 or order_count = 0 and query_id % 2 = 0)
    """
    lists = read_lists(all_tasks, sql)
    declared = {name for name, strategy in STRATEGIES.items() if task in strategy["tasks"]}
    assert {key[2] for key in lists} == declared - {"cold_start"}
    assert_lists_equal_reference(all_tasks, lists)


def test_live_lists_equal_baseline_or_control_reference(all_tasks):
    sql = """
        select live_lists.*, if(is_control, 'best_sellers', baseline) as strategy
        from live_lists inner join query_index using (query_id) inner join lists using (task, list)
        where not is_set and (is_control or task in ('cart', 'session') or query_id % 9 = 0)
    """
    lists = read_lists(all_tasks, sql)
    assert len(lists) > 200
    assert_lists_equal_reference(all_tasks, lists)


def test_popularity_includes_products_that_no_longer_sell():
    sales = [(f"old {index}", "2024-01-01", 9 + index) for index in range(LIST_SIZE)]
    sales += [(f"new {index}", "2024-06-01", 2) for index in range(60)]
    events = [
        {"order_id": f"{product} {number}", "product_id": product, "occurred_at": pd.Timestamp(day)}
        | {"event_type": "order", "quantity": 1}
        for product, day, count in sales
        for number in range(count)
    ]
    recipe = {"task": "next_basket", "candidates": 40, "list_size": LIST_SIZE, "extras": "baselines", "backtest": False}
    choices = [{"task": "next_basket", "list": "top", "strategy": "popularity"}]
    replay = Replay.create(recipe, events=events, users=[{"user_id": "ann"}], choices=choices).build("recommendations")
    actual = replay.fetch_rows("select product_id from recommendations where list = 'top' order by rank desc")
    assert actual == [(f"old {index}",) for index in range(LIST_SIZE)]


def test_last_order_holds_every_eligible_product(all_tasks):
    actual = all_tasks.fetch_rows("""
        select query_id, product_key from backtest_lists where strategy = 'last_order' and product_key is not null
    """)
    expected = all_tasks.fetch_rows("""
        select query_id, product_key from query_cuts
        inner join purchases
            on query_cuts.user_key = purchases.user_key and query_cuts.order_index - 1 = purchases.order_index
        inner join catalogue using (product_key) anti join query_exclusions using (query_id, product_key)
        where task = 'next_basket' and fold in ('validation', 'test') and not is_blocked
    """)
    assert sorted(actual) == sorted(expected) != []


def test_control_group_follows_hash_of_user_id(all_tasks):
    rows = all_tasks.fetch_rows("select user_id from experiment_groups where is_control and task = 'next_period'")
    users = create_inputs()["users"]["user_id"]
    expected = {user for user in users if int(md5(f"control:{user}".encode()).hexdigest()[:7], 16) < 2**26}
    assert {user for (user,) in rows} == expected
    assert 0.15 < len(expected) / len(users) < 0.35
    reminded = {user for (user,) in all_tasks.fetch_rows("select user_id from recommendations where list = 'due'")}
    assert reminded
    assert not reminded & expected
