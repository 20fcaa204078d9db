"""Models have one row per key in every task. `dbt build` tests the documented models, for the default task."""

import pytest

from basketry.build.compiler import load_graph

NODES = load_graph().nodes
FEATURE_KEYS = {name: ", ".join(node.meta["grain"]) for name, node in NODES.items() if "grain" in node.meta}
OTHER_KEYS = {
    "catalogue": "product_id",
    "user_index": "visitor_id, is_guest",
    "user_segments": "user_key",
    "product_groups": "product_key, slot",
    "orders": "user_key, order_index",
    "purchases": "user_key, order_index, product_key",
    "snapshots": "snapshot_id",
    "profiles": "snapshot_id, user_key, segment_key",
    "query_index": "query_id",
    "cart_events": "query_id, steps_ago",
    "labels": "query_id, outcome, product_key",
    "seed_products": "query_id, steps_ago",
    "product_rules": "snapshot_id, product_key, other_key",
    "covisits": "snapshot_id, product_key, other_key",
    "training_rows": "head, query_id, product_key",
    "backtest_lists": "query_id, list, strategy, list_rank",
    "recommendations": "task, user_id, order_id, session_id, list, rank",
    "related_products": "product_id, relation, rank",
    "product_features": "product_id",
    "user_features": "user_id",
    "user_product_features": "user_id, product_id",
    "metrics": "task, fold, list, strategy, metric, k",
    "leaderboard": "task, list, strategy",
}


@pytest.mark.parametrize(("name", "keys"), sorted((FEATURE_KEYS | OTHER_KEYS).items()))
def test_model_has_one_row_per_key(all_tasks, name, keys):
    sql = f"select max(row_count) from (select count(*) as row_count from {name} group by {keys})"
    assert all_tasks.build(name).fetch_scalar(sql) == 1
