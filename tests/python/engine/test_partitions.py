"""Tables that are built one range of keys at a time."""

import pandas as pd
import pytest
from engine_inputs import ALL_TASKS_RECIPE, TASKS, create_inputs

from replay import Replay


def test_partition_count_changes_no_table(all_tasks):
    replay = Replay.create(ALL_TASKS_RECIPE | {"memory_gb": 0.03}, **create_inputs())
    # So few events would need far less memory to be split by user, and that would make hundreds of query partitions.
    sql = replay.graph.nodes["key_ranges"].sql
    replay.set_sql("key_ranges", sql.replace("settings.memory_gb", "settings.memory_gb / 3"))
    replay.build_features().build("recommendations", "backtest_lists")
    counts = dict(replay.fetch_rows("select scope, count(*) from key_ranges group by all"))
    assert min(counts["user"], counts["product"]) > 1
    assert replay.fetch_scalar("select count(*) from query_ranges where scope = 'query'") > len(TASKS)
    names = [name for name in replay.project.durations if all_tasks.graph.nodes[name].kind == "partitioned_table"]
    for name in sorted(set(names) - {"settings", "key_ranges", "query_ranges"}):
        actual, expected = (warehouse.fetch_frame(f"from {name} order by all") for warehouse in (replay, all_tasks))
        pd.testing.assert_frame_equal(actual, expected, obj=name, rtol=1e-12, atol=1e-12)


@pytest.fixture(scope="module")
def small_partitions():
    return Replay.create(ALL_TASKS_RECIPE | {"memory_gb": 0.0003}, **create_inputs()).build("query_ranges")


@pytest.mark.parametrize(("scope", "table"), [("user", "user_index"), ("product", "catalogue")])
def test_key_ranges_cover_each_key_once(small_partitions, scope, table):
    ranges = small_partitions.fetch_rows(f"select first_key, last_key from key_ranges where scope = '{scope}'")
    keys = sorted(key for first, last in ranges for key in range(first, last + 1))
    assert keys == list(range(1, small_partitions.fetch_scalar(f"select count(*) from {table}") + 1))


@pytest.mark.parametrize(
    ("scope", "condition"),
    [("query", "true"), ("live_query", "fold = 'live'"), ("held_out_query", "fold in ('validation', 'test')")],
)
def test_query_ranges_cover_each_query_and_its_profile_once(small_partitions, scope, condition):
    actual = small_partitions.fetch_rows(f"""
        select query_id from query_index inner join query_ranges using (task)
        where scope = '{scope}' and query_id between first_key and last_key
            and profile_id between first_profile and last_profile
        order by 1
    """)
    assert actual == small_partitions.fetch_rows(
        f"select distinct query_id from query_cuts where {condition} order by 1"
    )
