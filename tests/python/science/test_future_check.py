import re
from contextlib import closing

import pytest

from basketry.build.compiler import load_graph
from basketry.build.custom_models import check_open_cart_access
from basketry.build.future_check import check_custom_models
from basketry.build.graph import CUSTOM_MODELS, Graph, Node
from basketry.errors import UsageError
from basketry.warehouse import Warehouse

SALES = "(select snapshot_id, product_key, count(*) as sales from @population group by all)"
SAFE_MODELS = {
    "history": "select query_id, product_key, sum(price) as spend, 0 / 0 as nan from @history group by all",
    "ties": f"""select snapshot_id, product_key, row_number() over (partition by snapshot_id order by sales // 50) as r
        from {SALES}""",
    "older snapshot": f"select snapshot_id - 1 as snapshot_id, product_key, sales from {SALES}",
    "periods": """select periods.snapshot_id, product_key, count(*) as sales from @population as events
        join @snapshot_periods as periods on events.periods_ago = periods.period
        where events.snapshot_id = 0 group by all""",
    "own cart": "select query_id, max(steps_ago) as steps from @cart_events group by all",
}
LEAKING_MODELS = {
    "next snapshot": f"select snapshot_id + 1 as snapshot_id, product_key, sales from {SALES}",
    "window": f"select snapshot_id, product_key, max(sales) over (partition by product_key) as peak from {SALES}",
    "rank with ties": f"""select snapshot_id, product_key, row_number() over (partition by snapshot_id order by sales)
        as r from @snapshots, (select product_key, sales from {SALES} where snapshot_id = 0)""",
    "today's features": """select snapshots.snapshot_id, product_key, trend from @snapshots, @product_stats as stats
        where stats.snapshot_id = 0""",
    "later queries": """select query_id, max(order_count) over (partition by user_key) as orders from @queries""",
    "other carts": """select query_id, product_key, count(*) over (partition by snapshot_id, product_key) as carts
        from @cart_events join @queries using (query_id)""",
}


@pytest.fixture(scope="module")
def check_model(cart_shop, tmp_path_factory):
    """Builds SQL in which @name is a ref, as dbt would, and checks it."""
    path = (cart_shop.directory / "warehouse.duckdb").copy_into(tmp_path_factory.mktemp("future"))
    graph = Graph(load_graph().nodes | {"mine": Node("mine", CUSTOM_MODELS, "table", "main")}, {})
    with closing(Warehouse.open_writable(path)) as connection, closing(connection.open_cursor()) as warehouse:

        def check(template):
            sql = re.sub(r"@(\w+)", lambda ref: f'"warehouse"."{graph.nodes[ref[1]].schema}"."{ref[1]}"', template)
            warehouse.execute(f"create or replace table main.mine as {sql}")
            check_custom_models(warehouse, graph, {"mine": sql})
            return warehouse.fetch_scalar("select count(*) from mine")

        yield check


@pytest.mark.parametrize("name", SAFE_MODELS)
def test_future_check_accepts_point_in_time_model(check_model, name):
    assert check_model(SAFE_MODELS[name]) > 0


@pytest.mark.parametrize("name", LEAKING_MODELS)
def test_future_check_refuses_leak(check_model, name):
    with pytest.raises(UsageError, match="mine reads past its query's cutoff"):
        check_model(LEAKING_MODELS[name])


@pytest.mark.parametrize(
    ("condition", "is_refused"),
    [
        *[(text, True) for text in ("orders_ago = 0", "h.ORDERS_AGO<1", "0 = h.orders_ago", "orders_ago in (0, 1)")],
        ("steps_ago < 3", True),
        *[(text, False) for text in ("orders_ago > 0", "orders_ago < 10", "10 = orders_ago", "1 -- orders_ago = 0")],
    ],
)
def test_open_cart_in_history_is_refused_with_new_name(tmp_path, condition, is_refused):
    path = tmp_path / "mine.sql"
    path.write_text(f"select query_id from {{{{ ref('history') }}}} as h where {condition}")
    if is_refused:
        with pytest.raises(UsageError, match="cart_events"):
            check_open_cart_access(path)
    else:
        assert check_open_cart_access(path) is None
