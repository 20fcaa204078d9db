"""The recipe's less usual settings, and the recipes in profiles/recipes."""

from typing import get_args

import pandas as pd
import pytest
from published_lists import assert_lists_are_well_formed, group_lists, read_published

from basketry.build.compiler import load_graph
from basketry.recipe import Extra
from basketry.recipe_file import read_recipe
from basketry.training.rankers import RANKER_NAMES
from replay import Replay
from shops import ROOT, read_seed_events, write_recipe

RECIPES = ROOT / "profiles" / "recipes"


@pytest.fixture(scope="module")
def options_shop(get_shared_workspace):
    """The reference protocol on the seed shop, with an order of 5,000 lines and a discontinued product."""

    def build(workspace, directory):
        events = read_seed_events().query("product_id != 'p01' or occurred_at < '2024-05-01'")
        order = {"user_id": "u001", "order_id": "restock", "occurred_at": pd.Timestamp("2024-06-20"), "quantity": 1}
        lines = pd.DataFrame([order | {"product_id": f"bulk {index}", "event_type": "order"} for index in range(5000)])
        pd.concat([events, lines, lines.head(1).assign(user_id="newcomer")]).to_parquet(directory / "events.parquet")
        training = read_recipe(RECIPES / "instacart_reference.yml").dump_settings()["training"]
        training |= {"rankers": ["lightgbm", "logistic"], "cold_start_gate": "always", "refit_for_test": True}
        training |= {"candidates": 30, "train_periods": 3, "test_periods": 2}
        write_recipe(workspace, task="next_basket", list_size=10, rules={"unsold_days": 30}, training=training)
        workspace.run(directory / "events.parquet")

    return get_shared_workspace("options", build)


def test_reference_recipe_compares_every_basket_strategy(options_shop):
    board = options_shop.leaderboard().query("list == 'top' and test > 0")
    expected = {"popularity", "personal", "rules", "markov", "lightgbm", "logistic", "ensemble", "gated_ensemble"}
    assert expected <= set(board["strategy"])
    assert_lists_are_well_formed(read_published(options_shop))


def test_last_order_as_cart_excludes_last_order(options_shop):
    rows = options_shop.query("from recommendations inner join user_product_features using (user_id, product_id)")
    assert rows["orders_since_last"].min() == 1
    assert options_shop.query("from queries where snapshot_id > 0")["order_count"].min() == 4


def test_last_order_as_cart_keeps_undated_folds_disjoint():
    events = [
        {"user_id": str(user), "product_id": "tea", "order_number": number, "event_type": "order", "quantity": 1}
        for user in range(600)
        for number in range(1, 5 + user % 3)
    ]
    replay = Replay.create({"last_order_as_cart": True}, events=events).build("query_cuts")
    rows = replay.fetch_frame("from query_cuts where fold != 'live'")
    assert sorted(rows["user_id"].astype(int)) == [user for user in range(600) if user % 3]
    assert (rows["order_index"] == 4 + rows["user_id"].astype(int) % 3).all()
    expected = {"train": 0.6, "validation": 0.1, "test": 0.3}
    assert rows["fold"].value_counts(normalize=True).to_dict() == pytest.approx(expected, abs=0.06)


def test_unsold_days_excludes_discontinued_product(options_shop):
    assert options_shop.query("select orders from product_features where product_id = 'p01'").iloc[0, 0] > 50
    assert "p01" not in set(read_published(options_shop)["product_id"])


def test_order_of_5000_lines_and_single_order_get_full_lists(options_shop):
    lists = group_lists(read_published(options_shop), "top")
    assert len(lists["u001"]) == len(lists["newcomer"]) == 10


def test_cold_start_gate_replaces_rankers_for_three_orders_or_fewer(options_shop):
    rows = (
        read_published(options_shop)
        .query("list == 'top'")
        .merge(options_shop.query("from user_features"), on="user_id")
    )
    is_cold = rows["order_count"] <= 3
    assert 0 < is_cold.mean() < 1
    assert (rows["probability"].isna() == is_cold).all()
    assert set(rows.groupby("user_id").size()) == {10}
    scorers = options_shop.query("""
        select distinct scorer from main_internal.strategy_assignments inner join experiment_groups using (query_id)
    """)
    assert list(scorers["scorer"]) == ["cold_start"]


@pytest.mark.parametrize("path", sorted(RECIPES.glob("*.yml")), ids=lambda path: path.stem)
def test_profile_recipe_is_valid(path):
    recipe = read_recipe(path)
    assert set(recipe.training.rankers or ()) <= set(RANKER_NAMES)
    assert recipe.training.extras or recipe.training.rankers


def test_hm_recipe_has_usual_split_and_staircase():
    recipe = read_recipe(RECIPES / "hm.yml")
    replay = Replay.create(events=read_seed_events())
    replay.set_rows("recipe", pd.DataFrame(recipe.list_sql_rows(), columns=["name", "value"]))
    replay.build("task_snapshots", "evaluated_strategies")
    folds = [fold for (fold,) in replay.fetch_rows("select fold from task_snapshots order by snapshot_id desc")]
    assert [fold for fold in folds if fold != "validation"] == ["train", "train", "test"]
    strategies = {name for (name,) in replay.fetch_rows("select strategy from evaluated_strategies")}
    assert {"best_sellers", "repurchase", "repurchase_neighbours"} <= strategies


def test_optional_models_are_built_only_with_their_extra(all_tasks, period_shop):
    nodes = [node for node in load_graph().nodes.values() if node.meta.get("extra") in get_args(Extra)]
    assert nodes
    for node in nodes:
        assert all_tasks.fetch_scalar(f"select count(*) from {node.relation}") > 0, node.name
        assert period_shop.query(f"from {node.relation} limit 1").empty != ("next_period" in node.meta["tasks"])


def test_every_declared_source_proposes_candidates(all_tasks):
    for task, source in all_tasks.fetch_rows(
        "select task, source from source_quotas where source != 'custom' and quota > 0"
    ):
        sql = (
            f"select count({source}_rank) from candidates inner join query_index using (query_id) where task = '{task}'"
        )
        assert all_tasks.fetch_scalar(sql) > 0, (task, source)
