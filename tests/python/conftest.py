"""One finished workspace for each task, built once and shared by every test and worker. Tests only read them.

Set BASKETRY_TEST_SHOPS to a directory to reuse them between pytest runs, and delete it after changing the engine.
"""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock
from hypothesis import Phase, settings

from basketry import Workspace
from benchmarks.generators import instacart
from shops import (
    CUSTOM_MODEL_SQL,
    FORMULA_NAME,
    HOSTILE_NAME,
    OPEN_CARTS,
    SEEDS,
    copy_workspace,
    create_live_sessions,
    read_seed_events,
    write_recipe,
)

# Shrinking a failure would execute the SQL hundreds of times.
settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, phases=[Phase.explicit, Phase.generate], max_examples=30
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def get_shared_workspace(tmp_path_factory):
    """Returns the workspace `name`, calling `build(workspace, input_directory)` unless another worker has."""
    root = tmp_path_factory.getbasetemp()
    root = Path(os.environ.get("BASKETRY_TEST_SHOPS") or (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root))

    def get_workspace(name, build):
        directory = root / name
        with FileLock(root / f"{name}.lock"):
            if not (directory / "finished").exists():
                shutil.rmtree(directory, ignore_errors=True)
                (directory / "out").mkdir(parents=True)
                build(Workspace(directory / "out", quiet=True), directory)
                (directory / "finished").touch()
        return Workspace(directory / "out", quiet=True)

    return get_workspace


@pytest.fixture(scope="session")
def period_shop(get_shared_workspace):
    """The seed shop with users and products, and an ensemble of two rankers."""

    def build(workspace, directory):
        products = pd.read_csv(SEEDS / "seed_products.csv", dtype=str)
        products["name"] = products["name"].replace({"Bananas": HOSTILE_NAME, "Apples": FORMULA_NAME})
        products.to_csv(directory / "products.csv", index=False)
        write_recipe(workspace, training={"test_periods": 2, "rankers": ["lightgbm", "neural_ranker"]})
        workspace.run(SEEDS / "seed_events.csv", products=directory / "products.csv", users=SEEDS / "seed_users.csv")

    return get_shared_workspace("period", build)


@pytest.fixture(scope="session")
def basket_shop(get_shared_workspace):
    """Undated, in Instacart's layout, with test orders. The only one with a custom model, which costs a dbt run."""

    def build(workspace, directory):
        instacart.generate(directory / "download", scale=0.001)
        (workspace.directory / "models").mkdir()
        (workspace.directory / "models" / "purchase_sizes.sql").write_text(CUSTOM_MODEL_SQL)
        write_recipe(workspace, training={"train_periods": 3, "candidates": 100})
        workspace.run(directory / "download")

    return get_shared_workspace("basket", build)


@pytest.fixture(scope="session")
def cart_shop(get_shared_workspace):
    """The seed shop with OPEN_CARTS, a cart of 5,000 products, and rules."""

    def build(workspace, directory):
        lines = [("u002", "huge", f"p{number:02}") for number in range(40, 5040)]
        lines += [(*key, product) for key, products in OPEN_CARTS.items() for product in products or [None]]
        pd.DataFrame(lines, columns=["user_id", "order_id", "product_id"]).to_parquet(directory / "live.parquet")
        rules = {"max_per_category": 2, "blocked_products": "p01", "blocked_categories": ["Baby"]}
        # Four periods hold about a dozen new users' carts with half of a planted pair, too few for a leaf.
        write_recipe(workspace, rules=rules, list_size=15, training={"train_periods": 8, "rankers": ["xgboost"]})
        products = SEEDS / "seed_products.csv"
        workspace.run(SEEDS / "seed_events.csv", task="cart", products=products, live=directory / "live.parquet")

    return get_shared_workspace("cart", build)


@pytest.fixture(scope="session")
def session_shop(get_shared_workspace):
    """The seed shop without a catalogue, with a crawler's session of 50,000 clicks, and live sessions."""

    def build(workspace, directory):
        events = read_seed_events().replace({"product_id": {"p01": "0"}})
        bot = pd.DataFrame({"user_id": "bot", "session_id": "crawl", "event_type": "click"}, index=range(50_000))
        bot["product_id"] = [f"p{10 + number % 50}" for number in bot.index]
        bot["occurred_at"] = pd.Timestamp("2024-06-03") + pd.to_timedelta(bot.index, "ms")
        pd.concat([events, bot]).to_parquet(directory / "events.parquet")
        create_live_sessions(bot).to_parquet(directory / "live.parquet")
        write_recipe(workspace)
        workspace.run(directory / "events.parquet", task="session", live=directory / "live.parquet")

    return get_shared_workspace("session", build)


@pytest.fixture(params=["period_shop", "basket_shop", "cart_shop", "session_shop"])
def any_shop(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def period_copy(period_shop, tmp_path):
    """A finished workspace that a test may change."""
    return copy_workspace(period_shop, tmp_path / "copy")
