"""Databases in and out, DataFrames, and --sql over files."""

from contextlib import closing, contextmanager

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from loading import HEADER, create_shop  # noqa: F401

from basketry import Workspace
from basketry.cli import main
from basketry.database import redact_url
from basketry.errors import BasketryError, InputError, UsageError
from basketry.publish import database
from basketry.warehouse import Warehouse
from benchmarks.database_servers import PASSWORD, execute_statements, start_mariadb, start_postgresql

ROWS = [("zoë", "007", "2024-05-20 23:30:00", 1.234, 4.5), (None, "7", "2024-05-21 08:00:00", 2, 1.25)]
COLUMNS = [*HEADER.split(","), "quantity", "price"]
QUERY = "select * from order_lines;"


@pytest.fixture(scope="module", params=["postgresql", "mysql", "sqlite"])
def url(request, tmp_path_factory):
    @contextmanager
    def create_sqlite():
        yield f"sqlite:///{tmp_path_factory.mktemp('sqlite')}/shop.db"

    with {"postgresql": start_postgresql, "mysql": start_mariadb, "sqlite": create_sqlite}[request.param]() as url:
        execute_statements(
            url,
            "create table order_lines (user_id text, product_id varchar(9), occurred_at timestamp, "
            "quantity decimal(8, 3), price double precision)",
            f"insert into order_lines values {str(ROWS)[1:-1].replace('None', 'null')}",
        )
        yield url


@pytest.fixture
def expected_events(shop):
    shop.load(pd.DataFrame(ROWS, columns=COLUMNS).to_csv(index=False))
    return shop.fetch_rows("*")


@pytest.fixture
def write_lists(tmp_path):
    def write(url, table, product, row_count=3):
        with closing(Warehouse.open_in_memory()) as warehouse:
            query = f"select 'u' as user_id, range as rank, '{product}' as product_id from range({row_count})"
            warehouse.write_parquet(query, tmp_path / "lists.parquet")
            return database.write_lists(warehouse, tmp_path / "lists.parquet", url, table)

    return write


def fetch_events(workspace):
    with workspace.open_warehouse() as warehouse:
        return warehouse.fetch_rows("from events order by all")


def test_database_gives_same_events_as_file_and_stores_no_password(url, expected_events, tmp_path, monkeypatch, capfd):
    workspace = Workspace(tmp_path / "out")
    assert main(["load", url, "--sql", QUERY, "--out", str(workspace.directory)]) == 0
    assert fetch_events(workspace) == expected_events
    monkeypatch.setenv("BASKETRY_DATABASE_PASSWORD", PASSWORD)
    workspace.load()
    assert fetch_events(workspace) == expected_events
    assert "w0rd" not in capfd.readouterr().err
    assert not [path for path in workspace.directory.rglob("*") if path.is_file() and b"w0rd" in path.read_bytes()]


def test_products_query_uses_events_database(url, shop):
    products_sql = "select product_id, 'Tea' as name, quantity as price from order_lines"
    shop.load(events=redact_url(url), sources={redact_url(url): url}, sql=QUERY, products_sql=products_sql)
    assert shop.fetch_rows("product_id, name, price", "products") == [("007", "Tea", 1.234), ("7", "Tea", 2)]


@pytest.mark.parametrize("sql", ["select * from absent", "delete from order_lines", "drop table order_lines"])
def test_bad_or_writing_query_is_refused(url, shop, sql):
    message = shop.get_error(events=redact_url(url), sources={redact_url(url): url}, sql=sql)
    assert message.startswith(redact_url(url))
    assert execute_statements(url, "select count(*) from order_lines") == [(2,)]


def test_failed_connection_error_has_no_password(url, tmp_path):
    with pytest.raises(InputError, match=r"password authentication|Access denied|unable to open") as caught:
        Workspace(tmp_path).load(url.replace("w0rd", "w0rd2").replace(".db", ".absent"), sql=QUERY)
    assert "w0rd" not in str(caught.value)


def test_failure_during_read_is_refused(url, shop):
    if url.startswith("sqlite"):
        pytest.skip("SQLite has no connection to lose")
    if url.startswith("mysql"):
        sql = "select seq, exp(if(seq = 90000, 1000, 0)) from seq_1_to_100000"
    else:
        sql = "select case n when 90000 then pg_terminate_backend(pg_backend_pid()) end from generate_series(1, 1e5) n"
    message = shop.get_error(events=redact_url(url), sources={redact_url(url): url}, sql=sql)
    assert "has no column" not in message


def test_export_replaces_own_table_atomically(url, write_lists, monkeypatch):
    query, seen = "select product_id, count(*) from lists group by product_id", []
    write_lists(url, "lists", "old")
    insert_rows = database._Destination.insert_rows

    def insert_and_fail(*arguments):
        insert_rows(*arguments)
        seen.extend(execute_statements(url, query))
        raise OSError("connection lost")

    with monkeypatch.context() as patch, pytest.raises(BasketryError, match="connection lost"):
        patch.setattr(database._Destination, "insert_rows", insert_and_fail)
        write_lists(url, "lists", "new")
    assert seen == execute_statements(url, query) == [("old", 3)]
    write_lists(url, "lists", "né%s", row_count=2)
    assert execute_statements(url, query) == [("né%s", 2)]


def test_export_refuses_foreign_table_and_unsafe_name(url, write_lists):
    with pytest.raises(UsageError, match="did not create"):
        write_lists(url, "order_lines", "p")
    with pytest.raises(UsageError, match=r"SCHEMA\.NAME"):
        write_lists(url, "x; drop table order_lines", "p")
    assert execute_statements(url, "select count(*) from order_lines") == [(2,)]


def test_recipe_with_password_is_refused_without_printing_it(tmp_path):
    (tmp_path / "basketry.yml").write_text("destination: {url: 'mysql://shop:w0rd@127.0.0.1/shop', table: lists}")
    with pytest.raises(UsageError, match="contains a password") as caught:
        Workspace(tmp_path).load()
    assert "w0rd" not in str(caught.value)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas, duckdb.from_df])
def test_frame_gives_same_events_as_file(convert, expected_events, tmp_path):
    workspace = Workspace(tmp_path / "out", quiet=True)
    frame = pd.DataFrame(ROWS, columns=COLUMNS).astype({"occurred_at": "datetime64[ns]"})
    workspace.load(convert(frame), products=convert(frame[["product_id"]]))
    assert fetch_events(workspace) == expected_events
    with pytest.raises(UsageError, match="was a DataFrame"):
        workspace.load()


def test_sql_joins_files_by_stem(shop):
    paths = [
        shop.write("events.csv", "id,Customer,Date\n01,a,2024-05-20\n"),
        shop.write("Lines.csv", "id;SKU\n01;007\n"),
    ]
    shop.load(events=paths, sql="select * from events join lines using (id)")
    assert shop.fetch_rows("user_id, product_id") == [("a", "007")]
    assert 'The tables are "events", "lines"' in shop.get_error(events=paths, sql="from absent")
