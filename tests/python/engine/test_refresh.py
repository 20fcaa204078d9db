"""Training and scoring compute the same thing, whatever the order of rows, the memory or the shop's growth."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from published_lists import LIST_KEYS, group_lists, read_published

from basketry import Workspace
from basketry.build.features import find_features
from basketry.build.parameters import read_build_parameters
from basketry.errors import RankerMismatchError
from basketry.progress import Progress
from basketry.training.calibration import Calibrator, sigmoid
from basketry.training.model import FORMAT_VERSION, Model, read_manifest
from basketry.training.trainer import Trainer
from replay import Replay
from shops import SEEDS, copy_workspace, read_seed_events


def assert_same_lists(actual, expected):
    actual, expected = (rows.sort_values([*LIST_KEYS, "rank"], ignore_index=True) for rows in (actual, expected))
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)


def test_refresh_gives_same_lists_without_training(period_copy, period_shop):
    board = period_copy.run(train=False)
    pd.testing.assert_frame_equal(read_published(period_copy), read_published(period_shop), check_exact=True)
    pd.testing.assert_frame_equal(board, period_shop.leaderboard())
    assert read_manifest(period_copy.directory / "rankers") == read_manifest(period_shop.directory / "rankers")
    record = json.loads((period_copy.directory / "published" / "run.json").read_text())
    assert "train" not in record["seconds"]
    assert record["row_counts"]["events"] == len(read_seed_events())
    assert set(period_copy.query("from query_cuts")["fold"]) == {"live"}


def test_row_order_later_rows_and_memory_change_no_list(period_shop, tmp_path, monkeypatch):
    events = read_seed_events()
    later = events.sample(2000, random_state=0).assign(order_id="later", session_id=None)
    later["occurred_at"] += pd.Timedelta(days=200)
    later.loc[later.index[:50], ["user_id", "product_id"]] = "new"
    pd.concat([events, later]).sample(frac=1, random_state=0).to_parquet(tmp_path / "events.parquet")
    (tmp_path / "out").mkdir()
    shutil.copy(period_shop.directory / "basketry.yml", tmp_path / "out")
    # The recipe's minimum of 1 GB holds the seed shop in one partition.
    monkeypatch.setattr("basketry.publish.metadata.apply_memory_limit", lambda *_: 0.05)
    workspace = Workspace(tmp_path / "out", quiet=True)
    workspace.run(tmp_path / "events.parquet", as_of="2024-07-01")
    assert len(workspace.query("from main_internal.query_ranges where scope = 'query'")) > 4
    assert_same_lists(read_published(workspace), read_published(period_shop))
    pd.testing.assert_frame_equal(workspace.leaderboard(), period_shop.leaderboard())


def test_refresh_keeps_build_parameters_and_scores_segments_once(period_copy, period_shop, tmp_path):
    """15,000 users without history would shrink the candidate budget, and a new attribute would take a slot."""
    users = pd.read_csv(SEEDS / "seed_users.csv")
    new_users = pd.DataFrame({"user_id": [f"new {index}" for index in range(15_000)], "age": [20, 50, 52] * 5000})
    grown = pd.concat([users, new_users], ignore_index=True).assign(store=lambda rows: rows.index.map(str).str[-1])
    grown.to_parquet(tmp_path / "users.parquet")
    period_copy.run(users=tmp_path / "users.parquet", train=False)

    derived = Replay.create(events=read_seed_events(), users=grown[["user_id"]]).build("task_plans", "attribute_slots")
    with period_copy.open_warehouse() as warehouse, period_shop.open_warehouse() as trained:
        assert read_build_parameters(warehouse) == read_build_parameters(trained)
        budget_sql = "select candidate_budget from task_plans"
        assert derived.fetch_scalar(budget_sql) < warehouse.fetch_scalar(budget_sql)
    rows = pd.read_parquet(
        period_copy.directory / "published" / "recommendations.parquet", filters=[("user_id", ">", "u")]
    )
    assert_same_lists(rows, read_published(period_shop))
    counts = period_copy.query("""
        select count(distinct query_id), count(distinct user_id) from query_cuts where user_id like 'new %'
    """)
    assert list(counts.iloc[0]) == [2, len(new_users)]
    assert set(period_copy.get_published_lists("new 14999").groupby("list").size()) == {20}


def test_refit_recalibrates_rankers(all_tasks):
    task = "next_basket"
    features = find_features(all_tasks, all_tasks.graph, task)[:20]
    trainer = Trainer(all_tasks, task, all_tasks.graph.get_task_declaration(task), features, Progress(quiet=True))
    trainer.fit(["lightgbm"], {"lightgbm": {"n_estimators": 20}}, None)
    member, frame = trainer.model.heads["top"].members["lightgbm"], trainer.select_frame("top", False)
    member.calibrator = Calibrator.fit(member.ranker.score(frame.features), frame.labels)
    fit, score = member.ranker.fit, member.ranker.score

    def fit_with_shifted_scores(*arguments):
        fit(*arguments)
        member.ranker.score = lambda features: score(features) + 3

    member.ranker.fit = fit_with_shifted_scores
    trainer.refit()
    assert member.ranker.score != score
    assert np.mean(sigmoid(member.predict_log_odds(frame.features))) == pytest.approx(frame.labels.mean(), rel=0.05)


def test_custom_model_is_feature_and_analyst_column(basket_shop):
    features = read_manifest(basket_shop.directory / "rankers")["tasks"]["next_basket"]["features"]
    assert "purchase_sizes.total_quantity" in features
    rows = basket_shop.query("from user_product_features")
    assert (rows["total_quantity"] == rows["times_ordered"]).all()


def test_changed_custom_model_refuses_saved_rankers(basket_shop, tmp_path):
    workspace = copy_workspace(basket_shop, tmp_path / "copy")
    (workspace.directory / "models" / "purchase_sizes.sql").unlink()
    with pytest.raises(RankerMismatchError, match="purchase_sizes was added, changed or removed"):
        workspace.run(train=False)
    model = Model.load(workspace.directory / "rankers", 1)
    with pytest.raises(RankerMismatchError, match="purchase_sizes was added, changed or removed"):
        model.check_custom_models({"purchase_sizes": "another checksum"})


def test_changed_horizon_refuses_saved_rankers(period_copy):
    with (period_copy.directory / "basketry.yml").open("a") as recipe:
        recipe.write("horizon_days: 14\n")
    with pytest.raises(RankerMismatchError, match=r"horizon_days 7, and now it is 14\. Run `basketry run`"):
        period_copy.run(train=False)


def test_missing_feature_or_newer_format_refuses_saved_rankers(period_copy):
    path = period_copy.reader.get_published_run().directory / "rankers" / "manifest.json"
    manifest = json.loads(path.read_text())
    manifest["tasks"]["next_period"]["features"][0] = "removed.feature"
    path.write_text(json.dumps(manifest))
    with pytest.raises(RankerMismatchError, match=r"removed\.feature, which is gone"):
        period_copy.score()
    path.write_text(json.dumps(manifest | {"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(RankerMismatchError, match=f"format version {FORMAT_VERSION + 1}"):
        period_copy.score()


def test_tiny_shop_gets_baseline_lists_and_says_so(tmp_path, capsys):
    rows = ["ann,tea,2024-03-01", "ann,tea,2024-03-02", "ann,mug,2024-03-02", "bo,jam,2024-03-02", "cy,jam,2024-03-02"]
    (tmp_path / "orders.csv").write_text("\n".join(["user_id,product_id,occurred_at", *rows]))
    workspace = Workspace(tmp_path / "o'dd [out] {{ x }}")
    workspace.run(tmp_path / "orders.csv", task=["next_period", "next_basket", "cart", "session"])
    lists = read_published(workspace).query("task == 'next_period'")
    assert (group_lists(lists, "top")["ann"], group_lists(lists, "discover")["ann"]) == (["tea", "mug", "jam"], ["jam"])
    output = "".join(capsys.readouterr())
    for name, strategy in {"top": "decayed_frequency", "discover": "best_sellers", "reorder": "last_order"}.items():
        assert f"to train a ranker for the list {name}, so it comes from {strategy}" in output
