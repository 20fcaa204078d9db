"""Inputs with open carts or sessions, and the requests that repeat a finished workspace's live queries."""

from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from basketry.warehouse import quote_literal
from basketry.workspace import Workspace
from benchmarks.datasets import complete_journey

_LIVE_QUERY_COUNT = 1000
_EVENTS_PER_VISIT = 8
_QUERY_KEYS = ["task", "user_id", "order_id", "session_id"]


def write_grocery_carts(directory: Path, scale: float) -> None:
    """The Complete Journey, of which `scale` keeps a share of the households."""
    events, _ = complete_journey(directory)
    source = events.rename(directory / "source.parquet")
    rows = f"from read_parquet({quote_literal(source)}) where hash(user_id) % 1000 < {1000 * scale}"
    _split_live_events(directory, rows, "order_id")


def write_generated_shop(directory: Path, task: str, product_count: int, event_count: int) -> None:
    """Eight weeks of visits. Each stays near one product, whose popularity follows a power law."""
    directory.mkdir(parents=True, exist_ok=True)
    visit_count = event_count // _EVENTS_PER_VISIT
    key, step_seconds = ("order_id", "0") if task == "cart" else ("session_id", f"i % {_EVENTS_PER_VISIT}")
    event_type = "'order'" if task == "cart" else "['order', 'cart', 'click'][least(1 + hash(i, 3) % 16, 3)::int]"
    rows = f"""
        select 'u' || hash(visit, 1) % {visit_count // 4} as user_id, 'v' || visit as {key},
            'p' || (floor({product_count} * power(hash(visit, 2) / 2 ** 64, 5))::bigint
                + floor(60 * power(hash(i, 4) / 2 ** 64, 2))::bigint) % {product_count} as product_id,
            {event_type} as event_type,
            timestamp '2024-01-01' + to_seconds(visit * 56 * 86400 // {visit_count} + {step_seconds})
                as occurred_at
        from (select i, i // {_EVENTS_PER_VISIT} as visit from range({event_count}) as events (i))
    """
    _split_live_events(directory, rows, key)
    products = f"select 'p' || i as product_id, 'c' || i // 500 as category from range({product_count}) as products (i)"
    with duckdb.connect() as connection:
        connection.sql(products).write_parquet(str(directory / "products.parquet"))


def _split_live_events(directory: Path, rows: str, key: str) -> None:
    """The first halves of the last two days' orders or sessions are live.parquet, and the rest events.parquet."""
    with duckdb.connect() as connection:
        connection.execute(f"set enable_progress_bar = false; create table events as {rows}")
        is_live = "occurred_at >= (select max(occurred_at)::date - 1 from events)"
        connection.sql(f"from events where not {is_live}").write_parquet(str(directory / "events.parquet"))
        connection.sql(f"""
            from events where {is_live}
            qualify dense_rank() over (order by hash({key})) <= {_LIVE_QUERY_COUNT}
                and 2 * row_number() over (partition by {key} order by occurred_at, hash(product_id))
                    <= count(*) over (partition by {key}) + 1
        """).write_parquet(str(directory / "live.parquet"))


def list_live_queries(shop: Workspace, limit: int = _LIVE_QUERY_COUNT) -> list[tuple[dict[str, Any], pd.DataFrame]]:
    """For a sample of the live queries, the arguments of `recommend` and the published rows."""
    published = shop.query(f"""
        from recommendations qualify dense_rank() over (order by hash({", ".join(_QUERY_KEYS)})) <= {limit}
        order by list, rank
    """)
    events = shop.query("from live_events where product_id is not null order by position, occurred_at")
    queries = []
    for key, expected in published.groupby(_QUERY_KEYS, dropna=False):
        task, user_id, order_id, session_id = (value if isinstance(value, str) else None for value in key)
        arguments: dict[str, Any] = {"task": task, "user_id": user_id}
        if task in ("cart", "session"):
            column, value = ("order_id", order_id) if order_id else ("session_id", session_id)
            steps = events[events[column] == value]
            steps = steps[steps["user_id"].fillna("") == (user_id or "")]
            times = [None if pd.isna(time) else time for time in steps["occurred_at"]]
            if task == "cart":
                arguments |= {"cart": list(steps["product_id"]), "at": min(filter(None, times), default=None)}
            else:
                arguments["session"] = list(zip(steps["product_id"], steps["event_type"], times, strict=True))
        queries.append((arguments, expected))
    return queries
