"""The project's entry points: a fresh clone, the analyses, a wheel, the guide and the example."""

import json
import os
import re
import runpy
import shutil
import sys
from pathlib import Path

import duckdb
import pytest
from jinja2 import Template

from basketry import Workspace
from basketry.build.compiler import load_graph
from basketry.build.dbt_runner import ALL_PARTS
from shops import ROOT, SEEDS, run_command, write_recipe


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A fresh copy of the dbt project, in which `dbt build` was the first command."""
    directory = tmp_path_factory.mktemp("clone")
    for part in ALL_PARTS:
        (shutil.copytree if (ROOT / part).is_dir() else shutil.copy)(ROOT / part, directory / part)
    (directory / "workspace").mkdir()
    run_command("dbt", "build", cwd=directory)
    return directory


def fetch_rows(directory, sql):
    with duckdb.connect(directory / "workspace" / "warehouse.duckdb", read_only=True) as warehouse:
        return warehouse.sql(sql).fetchall()


def test_dbt_build_gives_seed_shop_recommendations(clone):
    assert fetch_rows(clone, "select count(*) from recommendations where list = 'top'") == [(220 * 20,)]
    assert fetch_rows(clone, "select count(*) > 0 from leaderboard where test > 0") == [(True,)]


def test_dbt_build_passes_every_unit_test(clone):
    declared = json.loads((clone / "target" / "manifest.json").read_text())["unit_tests"]
    results = json.loads((clone / "target" / "run_results.json").read_text())["results"]
    assert {result["unique_id"] for result in results if result["status"] == "pass"} >= set(declared)
    assert len(declared) >= 6


def test_dbt_run_rebuilds_loaded_data(clone, tmp_path):
    shutil.copytree(clone, tmp_path, dirs_exist_ok=True)
    (tmp_path / "orders.csv").write_text("user_id,product_id,order_number\n007,tea,1\n007,tea,2\n007,jam,2\n7,jam,1\n")
    Workspace(tmp_path / "workspace", quiet=True).load(tmp_path / "orders.csv")
    run_command("dbt", "run", "--select", "+user_product_features", cwd=tmp_path)
    actual = fetch_rows(tmp_path, "select user_id, product_id, reorder_score from user_product_features order by all")
    assert actual == [("007", "jam", 0), ("007", "tea", 1), ("7", "jam", 0)]


@pytest.mark.parametrize("path", sorted((ROOT / "analyses").glob("*.sql")), ids=lambda path: path.stem)
def test_analysis_returns_rows(period_shop, path):
    macros = Template((ROOT / "macros" / "arithmetic.sql").read_text(), extensions=["jinja2.ext.do"])
    sql = Template(path.read_text()).render(
        ref=lambda name: load_graph().nodes[name].relation, basketry=macros.make_module({"return": str})
    )
    assert len(period_shop.query(sql)) > 0


@pytest.mark.parametrize("path", sorted((ROOT / "tests" / "data").glob("*.sql")), ids=lambda path: path.stem)
def test_data_test_passes_for_every_task(all_tasks, path):
    names = set()
    sql = Template(path.read_text()).render(ref=lambda name: names.add(name) or name)
    assert all_tasks.build(*names).fetch_rows(sql) == []


def test_every_model_has_description_or_comment():
    nodes = load_graph().nodes
    paths = [path for path in (ROOT / "models").rglob("*.sql") if not nodes[path.stem].is_under("models/staging")]
    uncommented = [path.stem for path in paths if not re.search(r"^-- \w", path.read_text(), re.MULTILINE)]
    assert [name for name in uncommented if not nodes[name].description] == []


def test_no_model_names_data_set():
    pattern = re.compile(r"\b(instacart|otto|h&m|hm|tafeng|dunnhumby)\b", re.IGNORECASE)
    assert [path.name for path in (ROOT / "models").rglob("*.sql") if pattern.search(path.read_text())] == []


def test_guide_works_from_wheel_outside_checkout(tmp_path):
    """uv builds the wheel from the sdist. The dependencies come from this environment."""
    uv = os.environ.get("UV", "uv")
    run_command(uv, "build", "--quiet", "--out-dir", tmp_path / "dist", cwd=ROOT)
    shutil.unpack_archive(next((tmp_path / "dist").glob("*.whl")), tmp_path / "site", "zip")
    variables = {"PYTHONPATH": str(tmp_path / "site")}
    script = "from basketry.build.dbt_runner import PROJECT_SOURCE; print(PROJECT_SOURCE)"
    packaged = Path(run_command("python", "-c", script, cwd=tmp_path, **variables).strip())
    assert packaged.is_relative_to(tmp_path)
    assert [part for part in ALL_PARTS if not (packaged / part).exists()] == []

    (tmp_path / "exports").mkdir()
    lines = (SEEDS / "seed_events.csv").read_text().splitlines()
    (tmp_path / "exports" / "orders.csv").write_text("\n".join([lines[0], *lines[-300:]]))
    shutil.copy(SEEDS / "seed_products.csv", tmp_path / "products.csv")
    commands = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "nightly.md").read_text(), re.DOTALL)
    assert "reason" in run_command("bash", "-euc", "\n".join(commands), cwd=tmp_path, **variables)
    assert (tmp_path / "lists.csv").read_text().count("\n") > 100
    assert "train" not in json.loads((tmp_path / "shop" / "published" / "run.json").read_text())["seconds"]


def test_example_trains_and_evaluates(tmp_path, monkeypatch, capsys):
    write_recipe(Workspace(tmp_path), training={"train_periods": 2, "test_periods": 1})
    monkeypatch.setattr(sys, "argv", ["train_and_evaluate.py", str(tmp_path)])
    runpy.run_path(str(ROOT / "examples" / "train_and_evaluate.py"))
    output = capsys.readouterr().out
    assert re.search(r"\n\d+ +lightgbm +0\.\d+", output)
    assert "You buy this about every" in output
