"""Several tasks in one workspace."""

import re

import pytest
from engine_inputs import NON_BUYERS, TASKS, create_inputs
from published_lists import assert_lists_are_well_formed, read_published

from basketry.build.compiler import load_graph
from basketry.training.model import read_manifest
from shops import ROOT, SEEDS, SPAGHETTI, write_recipe

LIST_SIZE = 8


@pytest.fixture(scope="module")
def multi_task_shop(get_shared_workspace):
    def build(workspace, directory):
        inputs = create_inputs()
        inputs["users"].to_parquet(directory / "users.parquet")
        inputs["live_events"].to_parquet(directory / "live.parquet")
        training = {"train_periods": 3, "candidates": 40, "refit": True, "strategy": {"buy_again": "best_sellers"}}
        write_recipe(
            workspace, task=TASKS, list_size=LIST_SIZE, rules={"blocked_products": SPAGHETTI}, training=training
        )
        paths = {"users": directory / "users.parquet", "live": directory / "live.parquet"}
        workspace.run(SEEDS / "seed_events.csv", products=SEEDS / "seed_products.csv", **paths)

    return get_shared_workspace("multi_task", build)


def test_each_task_publishes_and_evaluates_its_lists(multi_task_shop):
    expected = {(task, name) for task in TASKS for name in load_graph().get_task_declaration(task)["lists"]}
    rows, board = read_published(multi_task_shop), multi_task_shop.leaderboard().query("is_published")
    assert set(zip(rows["task"], rows["list"], strict=True)) == expected
    assert sorted(zip(board["task"], board["list"], strict=True)) == sorted(expected)
    assert_lists_are_well_formed(rows)
    assert set(rows.query("list == 'top'").groupby(["task", "user_id", "order_id"], dropna=False).size()) == {LIST_SIZE}
    assert not rows[["name", "reason"]].stack().str.contains("Spaghetti").any()


def test_each_purchase_task_trains_ranker_that_beats_baseline(multi_task_shop):
    scores = multi_task_shop.leaderboard().query("list == 'top'").pivot(index="task", columns="strategy", values="test")
    assert list(scores.index[scores["lightgbm"] > scores["decayed_frequency"]]) == [
        "cart",
        "next_basket",
        "next_period",
    ]
    assert set(read_manifest(multi_task_shop.directory / "rankers")["tasks"]) == set(TASKS)


def test_tasks_share_snapshots_and_profiles(multi_task_shop):
    rows = multi_task_shop.query("from query_cuts where user_id = 'u001' and fold = 'live'")
    assert (set(rows["task"]), rows["profile_id"].nunique()) == (set(TASKS), 1)


def test_no_cutoff_exceeds_list_size(multi_task_shop):
    assert set(read_published(multi_task_shop, "metrics")["k"].dropna()) == {5, LIST_SIZE}
    assert set(multi_task_shop.leaderboard()["k"].dropna()) == {LIST_SIZE}


def test_pinned_strategy_is_published(multi_task_shop):
    rows = read_published(multi_task_shop).query("list == 'buy_again'")
    assert rows["probability"].isna().all()
    assert rows.groupby("product_id")["score"].nunique().max() == 1


def test_users_who_never_bought_have_low_probabilities(multi_task_shop):
    rows = read_published(multi_task_shop).query("task == 'next_period' and list == 'top' and rank == 1")
    probabilities = rows.set_index("user_id")["probability"]
    assert probabilities[NON_BUYERS].max() < min(0.05, probabilities.drop(NON_BUYERS).median())


def test_no_model_outside_tasks_directory_branches_on_task():
    """A model declares its tasks in `meta`. Only one that is declared for a single task may name it."""
    comparison = re.compile(rf"\btask\s*(?:!?=+|<>|(?:not )?in)\s*[(\[]?'({'|'.join(TASKS)})'")
    for node in load_graph().nodes.values():
        if node.is_under("models") and not node.is_under("models/tasks"):
            named_tasks = comparison.findall((ROOT / node.directory / f"{node.name}.sql").read_text())
            assert not named_tasks or node.meta.get("tasks") == named_tasks[:1] == sorted(set(named_tasks)), node.name
