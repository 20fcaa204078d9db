"""Exports, printed output and clean failures of the command line."""

import csv
import io
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from fake_shop import FakeEngine, read_records

from basketry.cli import main
from basketry.errors import UsageError
from basketry.resources import get_memory_bytes, get_thread_count


def test_export_refuses_files_of_another_kind(shop, tmp_path):
    contents = {"a.duckdb": b"", "b.csv": b"\0\0DUCK", "c.parquet": b"a,b\n", "d.txt": b"My notes", "e.csv": b"PAR1"}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    for path in [*(tmp_path / name for name in contents), shop.directory / "published/metrics.parquet", tmp_path]:
        with pytest.raises(UsageError, match="Choose another path"):
            shop.export(to=path)
    assert {name: (tmp_path / name).read_bytes() for name in contents} == contents


def test_concurrent_exports_to_one_path_all_succeed(shop, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        paths = set(pool.map(lambda _: shop.export(to=tmp_path / "lists.parquet"), range(8)))
    assert read_records(paths.pop()) == shop.read_lists()


def test_csv_export_escapes_formulas(new_shop):
    new_shop.run(new_shop.write_orders(products=["=1+1", "007"]))
    rows = list(csv.DictReader(new_shop.export().read_text().splitlines()))
    assert {row["name"] for row in rows} == {"'=1+1", "007"}


def test_query_output_escapes_formulas_and_control_characters(shop, capsys):
    sql = """select '=1+1' as "@a", -1 as n, chr(27) || '[2J' as e, 'a;=b' as s"""
    assert main(["query", sql, "--csv", "--out", str(shop.directory)]) == 0
    assert capsys.readouterr().out == "'@a,n,e,s\n'=1+1,-1,\\x1b[2J,\"a;=b\"\n"
    assert main(["run", "\x1b[2Jabsent.csv", "--out", str(shop.directory)]) == 3
    assert main(["query", 'select 1 as "\x1b[2J"', "--out", str(shop.directory)]) == 0
    assert "\x1b" not in "".join(capsys.readouterr())


def test_recommend_prints_several_users_of_one_task(shop, capsys):
    out = ["--out", str(shop.directory)]
    assert main(["refresh", "--task", "next_period", "--task", "next_basket", *out]) == 0
    assert f"training of {datetime.now(UTC):%Y-%m-}" in capsys.readouterr().out
    assert main(["recommend", "u2", "u1", "--task", "next_basket", "--size", "2", "--csv", *out]) == 0
    rows = [(row["user_id"], row["product_id"]) for row in csv.DictReader(capsys.readouterr().out.splitlines())]
    assert rows == [("u2", "p1"), ("u2", "p2"), ("u1", "p1"), ("u1", "p2")]
    assert main(["recommend", "u1", "--task", "cart", *out]) == 2


def test_ascii_terminal_gets_backslash_escapes(shop, monkeypatch):
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(buffer := io.BytesIO(), encoding="ascii"))
    assert main(["query", "select 'café' as name", "--out", str(shop.directory)]) == 0
    assert b"caf\\xe9" in buffer.getvalue()


def test_closed_pipe_is_not_a_failure(shop):
    command = [sys.executable, "-m", "basketry", "query", "from range(100000)", "--csv", "--out", shop.directory]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_interrupt_that_a_library_wraps_exits_with_130(shop, monkeypatch):
    def build(self, for_saved_rankers):
        try:
            os.kill(os.getpid(), signal.SIGINT)
            self.warehouse.execute("select 1")
        except KeyboardInterrupt as error:
            raise RuntimeError("Query interrupted") from error

    monkeypatch.setattr(FakeEngine, "build", build)
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert main(["run", "--out", str(shop.directory)]) == 130
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    assert shop.get_trainings() == (1, 1)


def test_read_connection_obeys_memory_gb_and_spills_into_workspace(shop):
    shop.append_to_recipe("memory_gb: 1")
    limit, spill = shop.query("select current_setting('memory_limit'), current_setting('temp_directory')").iloc[0]
    assert limit == "953.6 MiB"
    assert spill.startswith(str(shop.directory))


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/pod/app", {"pod/cpu.max": "50000 100000", "pod/memory.max": "1000000", "pod/app/memory.max": "max"}),
        (
            "2:cpu,cpuacct:/docker/1\n1:memory:/docker/1",
            {
                "cpu,cpuacct/cpu.cfs_quota_us": "100000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "1000000",
            },
        ),
    ],
)
def test_resources_follow_cgroup_limits(tmp_path, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    arguments = tmp_path, tmp_path / "membership"
    assert (get_thread_count(*arguments), get_memory_bytes(*arguments)) == (1, 1_000_000)
