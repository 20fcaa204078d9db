"""Orders from PostgreSQL and lists to it, against pandas with SQLAlchemy."""

from contextlib import closing
from pathlib import Path

from basketry.database import redact_url
from basketry.input_settings import InputSettings
from basketry.load.pipeline import load_inputs
from basketry.publish.database import write_lists
from basketry.warehouse import Warehouse
from benchmarks.data_directory import DataDirectory
from benchmarks.database_servers import execute_statements, start_postgresql
from benchmarks.harness import measure_function
from benchmarks.results import Comparison

ORDER_LINES = 10_000_000
LIST_ROWS = 1_000_000
MEMORY_LIMIT_GB = 1
PEER = "pandas with SQLAlchemy"
ORDERS_QUERY = "select * from order_lines"


def run_benchmark(scale: float, data: DataDirectory) -> list[Comparison]:
    line_count, row_count = max(1, int(ORDER_LINES * scale)), max(1, int(LIST_ROWS * scale))
    with (
        start_postgresql() as url,
        data.create_scratch_directory() as directory,
        closing(Warehouse.open_in_memory()) as warehouse,
    ):
        execute_statements(
            url,
            f"""create table order_lines as
            select n / 8 as order_id, 'u' || n / 8 * 7919 % 100000 as user_id, 'p' || n * 104729 % 20000 as product_id,
                timestamp '2024-01-01' + n / 8 * interval '20 seconds' as occurred_at, 1 + n % 3 as quantity,
                (1 + n % 997 / 100.0)::numeric(8, 2) as price
            from generate_series(1::bigint, {line_count}) as n""",
            # The first scan of a new table writes its hint bits, which would slow whichever side ran first.
            "select count(*) from order_lines",
        )
        lists_path = directory / "lists.parquet"
        warehouse.write_parquet(
            f"""select 'u' || n // 20 as user_id, 'top' as list, n % 20 + 1 as rank,
                'p' || n * 104729 % 20000 as product_id,
                'Product ' || n % 20000 as name, 1 / (2 + n % 20) as probability, 'You buy this often' as reason
            from range({row_count}) as rows (n)""",
            lists_path,
        )
        load = measure_function(_load_orders, url, directory), measure_function(_read_with_pandas, url)
        write = measure_function(_write_lists, url, lists_path), measure_function(_write_with_pandas, url, lists_path)
        [counts] = execute_statements(url, "select (select count(*) from lists), (select count(*) from peer_lists)")
    if {side.result for side in load} != {line_count} or set(counts) != {row_count}:
        raise RuntimeError(f"Expected {line_count} lines and {row_count} rows, and got {load} and {counts}.")
    note = f"Ours also checks and stores the rows, with DuckDB limited to {MEMORY_LIMIT_GB} GB."
    return [
        Comparison(f"Load {line_count:,} lines from PostgreSQL", PEER, *load, note=note),
        Comparison(
            f"Write {row_count:,} list rows to PostgreSQL",
            PEER,
            *write,
            note="Ours also builds an index.",
        ),
    ]


def _load_orders(url: str, directory: Path) -> int:
    with closing(Warehouse.open_writable(directory / "warehouse.duckdb")) as warehouse:
        warehouse.execute(f"set memory_limit = '{MEMORY_LIMIT_GB}GB'")
        settings = InputSettings(events=[redact_url(url)], sql=ORDERS_QUERY)
        return load_inputs(warehouse.connection, settings, directory, None, {redact_url(url): url}).rows_kept


def _write_lists(url: str, lists_path: Path) -> None:
    with closing(Warehouse.open_in_memory()) as warehouse:
        write_lists(warehouse, lists_path, url, "lists")


def _read_with_pandas(url: str) -> int:
    import pandas as pd

    return len(pd.read_sql(ORDERS_QUERY, url.replace("://", "+psycopg://")))


def _write_with_pandas(url: str, lists_path: Path) -> None:
    import pandas as pd

    pd.read_parquet(lists_path).to_sql("peer_lists", url.replace("://", "+psycopg://"), index=False)
