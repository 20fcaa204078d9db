"""No query or feature depends on what happened after its cutoff."""

import numpy as np
import pandas as pd
import pytest
from engine_inputs import ALL_TASKS_RECIPE, NON_BUYERS, TASKS, create_inputs

from basketry.build.compiler import load_graph
from basketry.build.features import Feature, find_features
from basketry.build.graph import CUSTOM_MODELS, Graph, Node
from basketry.build.leakage import check_lineage, check_table_references
from basketry.build.parameters import read_build_parameters
from basketry.errors import UsageError
from basketry.training.frames import format_frame_sql
from replay import Replay

LEAKY_SQL = "select snapshot_id, product_key, count(*) as sales from purchases cross join snapshots group by all"
LEAKY_FEATURE = Feature("leaky.sales", "leaky", "sales", "leaky", ("snapshot_id", "product_key"))
# The latest validation snapshot.
SNAPSHOT = 2
QUERIES_PER_TASK = 60


def add_custom_model(*parents, sql=""):
    graph = load_graph()
    node = Node("leaky", CUSTOM_MODELS, "table", "temp", list(parents), sql=sql)
    return Graph(graph.nodes | {"leaky": node}, graph.variables)


def test_lineage_reaches_events_only_through_history_and_population():
    check_lineage(load_graph())
    assert {"history", "population"} <= load_graph().select_upstream(["candidates"])


@pytest.mark.parametrize(
    "table", ["events", "purchases", "labels", "cart_steps", "query_cuts", "user_index", "scores", "scored_queries"]
)
def test_lineage_check_refuses_other_tables(table):
    with pytest.raises(UsageError, match=f"leaky reads {table}"):
        check_lineage(add_custom_model("history", table))


def test_reference_check_refuses_table_without_ref(all_tasks):
    check_table_references(
        all_tasks, add_custom_model("snapshots", sql="with cte as (from snapshots) from cte"), "leaky"
    )
    with pytest.raises(UsageError, match="names the table purchases without ref"):
        check_table_references(all_tasks, add_custom_model("snapshots", sql=LEAKY_SQL), "leaky")


@pytest.mark.parametrize(
    ("parent", "columns", "message"),
    [
        ("population", "product_key, count(*) as sales", "neither query_id nor snapshot_id"),
        ("history", "snapshot_id, product_key, count(*) as sales", "no query_id"),
        ("history", "query_id, product_key as other_key, count(*) as sales", "several rows"),
        ("history", "query_id, max(event_type) as kind", "can't be a feature"),
    ],
)
def test_find_features_refuses_unsafe_custom_model(all_tasks, parent, columns, message):
    all_tasks.execute(f"create or replace temp table leaky as select {columns} from {parent} group by all")
    with pytest.raises(UsageError, match=message):
        find_features(all_tasks, add_custom_model(parent), "next_period")


def read_frame(replay, task, query_names):
    """The candidates and features, the leaky one among them, of the queries in `query_names` (query_id to name)."""
    replay.execute(f"create or replace temp table leaky as {LEAKY_SQL}")
    features = [*find_features(replay, replay.graph, task), LEAKY_FEATURE]
    rows = f"(from candidates where query_id in {list(query_names)})"
    frame = replay.fetch_frame(format_frame_sql(features, rows, ["base.query_id", "products.product_id"]))
    frame.columns = ["query_id", "product_id", *(feature.name for feature in features)]
    return frame.assign(query_id=frame["query_id"].map(query_names)).set_index(["query_id", "product_id"]).sort_index()


def assert_only_leaky_feature_differs(actual, expected, tolerance=0.0, max_mismatch_share=0.0):
    assert len(expected) > 500
    assert expected.filter(like="factorization").notna().any().all()
    pd.testing.assert_index_equal(actual.index, expected.index)
    is_equal = np.isclose(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
    assert list(expected.columns[(~is_equal).mean(axis=0) > max_mismatch_share]) == [LEAKY_FEATURE.name]


def list_queries(replay, task, snapshot):
    """Backtest queries have no user_id for a guest, and live ones have the id of their cart or session."""
    return replay.fetch_frame(f"""
        select query_id, user_id, coalesce(order_id, session_id) as cart_id, profiles.user_key as profile_user_key
        from query_cuts inner join (select profile_id, user_key from profiles) as profiles using (profile_id)
        where task = '{task}' and snapshot_id = {snapshot} order by query_hash, query_id
    """)


def get_cutoff(replay):
    return pd.Timestamp(
        replay.fetch_scalar(f"select cutoff_day from snapshots where snapshot_id = {SNAPSHOT}"), unit="D"
    )


def create_truncated_replay(original, recipe, inputs):
    """What a nightly load at the cutoff builds from `inputs`. Backtest carts and sessions so far become live ones."""
    sampled = [
        query_id
        for task in ("cart", "session")
        for query_id in list_queries(original, task, SNAPSHOT)["query_id"][:QUERIES_PER_TASK]
    ]
    live_events = original.fetch_frame(f"""
        select user_id, query_id::varchar as order_id, query_id::varchar as session_id, product_id, event_type,
            step as position,
            epoch_ms(coalesce(timestamp_ms, (cutoff_day + elapsed_days) * 86400000::bigint)) as occurred_at
        from (from cart_steps union all by name from session_steps)
        inner join query_cuts using (query_id) inner join snapshots using (snapshot_id)
        inner join catalogue using (product_key)
        where is_visible and query_id in {sampled}
    """)
    # A live list may be filled with a product that has no event, which a backtest never proposes.
    products = inputs["products"][inputs["products"]["product_id"].isin(inputs["events"]["product_id"])]
    tables = inputs | {"live_events": live_events, "products": products}
    replay = Replay.create(recipe | {"backtest": False}, **tables)
    replay.insert_rows("build_parameters", read_build_parameters(original))
    return replay.build_features()


def assert_backtest_equals_live(original, truncated, task):
    backtest, live = list_queries(original, task, SNAPSHOT)[:QUERIES_PER_TASK], list_queries(truncated, task, 0)
    if task in original.graph.variables["live_tasks"]:
        pairs = backtest.assign(cart_id=backtest["query_id"].astype(str)).merge(live, on="cart_id")
        assert len(pairs) == len(backtest)
    else:
        pairs = backtest.merge(live, on="user_id").drop_duplicates("query_id_y")
    expected = read_frame(original, task, dict(zip(pairs["query_id_x"], pairs["query_id_x"], strict=True)))
    actual = read_frame(truncated, task, dict(zip(pairs["query_id_y"], pairs["query_id_x"], strict=True)))
    # Weights that decay from another period are rounded differently, which can break a tie the other way.
    assert_only_leaky_feature_differs(actual, expected, tolerance=1e-4, max_mismatch_share=0.01)


@pytest.fixture(scope="module")
def truncated(all_tasks):
    inputs, cutoff = create_inputs(), get_cutoff(all_tasks)
    inputs["events"] = inputs["events"][inputs["events"]["occurred_at"] < cutoff]
    return create_truncated_replay(all_tasks, ALL_TASKS_RECIPE | {"as_of": cutoff.date()}, inputs)


@pytest.mark.parametrize("task", TASKS)
def test_deleting_later_events_keeps_candidates_and_features(all_tasks, truncated, task):
    """This also proves that training and scoring compute the same features."""
    assert_backtest_equals_live(all_tasks, truncated, task)


def test_deleting_later_orders_keeps_undated_features():
    inputs = create_inputs()
    events = inputs["events"].query("event_type == 'order'").dropna(subset="user_id")
    started_at = events.groupby("order_id")["occurred_at"].transform("min")
    numbers = started_at.groupby(events["user_id"]).rank(method="dense").astype(int)
    events = events.assign(order_number=numbers, days_since_prior_order=numbers % 9 + 1).drop(columns="occurred_at")
    recipe = ALL_TASKS_RECIPE | {"task": ["next_basket", "cart"], "extras": []}
    inputs |= {"events": events, "live_events": []}
    original = Replay.create(recipe, **inputs).build_features()
    is_earlier = numbers <= numbers.groupby(events["user_id"]).transform("max") - SNAPSHOT
    truncated = create_truncated_replay(original, recipe, inputs | {"events": events[is_earlier]})
    for task in recipe["task"]:
        assert_backtest_equals_live(original, truncated, task)


def test_deleting_later_events_keeps_queried_users():
    inputs = create_inputs()
    events = inputs["events"]
    # Both first buy after the cutoff, and only the first is in the users file.
    first_orders = events.query("event_type == 'order'").nlargest(2, "occurred_at")
    first_orders = first_orders.assign(user_id=[NON_BUYERS[0], "unregistered"], occurred_at=pd.Timestamp("2024-06-20"))
    replay = Replay.create({"train_periods": 1}, **inputs | {"events": pd.concat([events, first_orders])})

    def list_users(replay, snapshot):
        return set(list_queries(replay.build("query_cuts"), "next_period", snapshot)["user_id"])

    actual = list_users(replay, SNAPSHOT)
    expected = list_users(Replay.create({"as_of": get_cutoff(replay).date(), "backtest": False}, **inputs), 0)
    assert actual == expected > set(NON_BUYERS)

    # The comparison detects a model that asks about a user without history only if they go on to buy.
    sql = replay.graph.nodes["next_period_queries"].sql
    replay.set_sql("next_period_queries", f"from ({sql}) where user_key in (select user_key from main_internal.orders)")
    assert expected - list_users(replay, SNAPSHOT) == set(NON_BUYERS[1:])


@pytest.fixture(scope="module")
def scrambled(all_tasks):
    """Later events have other products, quantities and prices. The visible steps of carts and sessions are kept."""
    inputs = create_inputs()
    events = inputs["events"]
    is_later, products = events["occurred_at"] >= get_cutoff(all_tasks), sorted(set(events["product_id"]))
    permutation = dict(zip(products, np.random.default_rng(0).permutation(products), strict=True))
    events.loc[is_later, "product_id"] = events.loc[is_later, "product_id"].map(permutation)
    events.loc[is_later, ["quantity", "price"]] *= 3
    replay = Replay.create(ALL_TASKS_RECIPE, **inputs)
    for name in ("cart_steps", "session_steps"):
        rows = all_tasks.connection.sql(f"select * replace (if(is_visible, product_key, 1) as product_key) from {name}")
        replay.connection.from_arrow(rows.to_arrow_table()).create(f"main.scrambled_{name}")
        replay.set_sql(name, f"from main.scrambled_{name}")
    return replay.build_features()


@pytest.mark.parametrize("task", TASKS)
def test_changing_later_events_keeps_queries_and_features(all_tasks, scrambled, task):
    queries = list_queries(all_tasks, task, SNAPSHOT)
    pd.testing.assert_frame_equal(list_queries(scrambled, task, SNAPSHOT), queries)
    names = {query_id: query_id for query_id in queries["query_id"][:QUERIES_PER_TASK]}
    assert_only_leaky_feature_differs(read_frame(scrambled, task, names), read_frame(all_tasks, task, names))


def test_backtest_cart_sees_no_same_day_order():
    lines = [
        {"user_id": "ann", "order_id": f"{day} {hour}", "product_id": product, "event_type": "order", "quantity": 1}
        | {"occurred_at": pd.Timestamp(2024, 3, day, hour)}
        for day in range(1, 29)
        for hour in (9, 17)
        for product in "ab"
    ]
    replay = Replay.create({"task": "cart"}, events=lines).build("history")
    rows = replay.fetch_frame("""
        select query_id, hour(epoch_ms(orders.timestamp_ms)) as hour,
            orders.day - max(history.timestamp_ms // 86400000) as gap_days
        from query_cuts inner join orders using (user_key, order_index) inner join history using (query_id)
        group by query_id, orders.timestamp_ms, orders.day
    """)
    assert set(rows["hour"]) == {9, 17}
    # A nightly load knows the day before, and nothing of the cart's own day.
    assert set(rows["gap_days"]) == {1}
