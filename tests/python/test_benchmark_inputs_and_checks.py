"""The benchmarks keep their data between runs, and refuse a peer that did other work than ours."""

import pytest

from benchmarks.data_directory import DataDirectory
from benchmarks.sql_models import BuiltModels


def test_a_download_is_generated_once(tmp_path):
    orders = DataDirectory(tmp_path).get_download("instacart", 0.0001) / "orders.csv"
    written = orders.stat().st_mtime_ns

    assert DataDirectory(tmp_path).get_download("instacart", 0.0001) == orders.parent
    assert orders.stat().st_mtime_ns == written
    assert list(tmp_path.iterdir()) == [orders.parent]


def test_a_download_too_large_for_the_disk_is_not_begun(tmp_path):
    with pytest.raises(SystemExit, match="GB of disk"):
        DataDirectory(tmp_path).get_download("otto", 1e9)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("peer", "expected_error"),
    [
        ("select product_key from rates", r"lacks \['rate'\]"),
        ("select *, 1 as extra from rates", r"adds \['extra'\]"),
        ("select product_key, rate * 1.001 as rate from rates", "'rate': 1"),
        ("select product_key, coalesce(rate, 0) as rate from rates", "'rate': 1"),
        ("select * from rates where product_key = 1", "'rows': 1"),
        ("select * from rates union all select 3, null", "'rows'"),
        ("select * from rates union all select * from rates", "'rows': 2"),
    ],
)
def test_check_peer_table_allows_only_rounding_differences(peer, expected_error, tmp_path):
    built = BuiltModels(tmp_path, models=[], memory_limit="1GB", plan={})
    with built.open_warehouse() as connection:
        connection.execute("create table rates as from (values (1, 1 / 3), (2, null)) as rows (product_key, rate)")
    paths = built.export_inputs({"rounded": "select product_key, rate::float as rate from rates", "other": peer})

    built.check_peer_table("A peer", "rates", ["product_key"], paths["rounded"])
    with pytest.raises(RuntimeError, match=expected_error):
        built.check_peer_table("A peer", "rates", ["product_key"], paths["other"])
