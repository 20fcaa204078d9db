import numpy as np
import pandas as pd
import polars as pl
import pytest

from basketry.errors import UsageError
from basketry.training.model import Model
from shops import copy_workspace


@pytest.fixture(scope="module")
def shop(period_shop, tmp_path_factory):
    """Evaluated once, with our own ranker's scores as `my_copy`, and with the test labels as `oracle`."""
    shop = copy_workspace(period_shop, tmp_path_factory.mktemp("scores") / "shop")
    ranker = Model.load(shop.directory / "rankers", 1).tasks["next_period"].heads["top"].members["lightgbm"]
    for fold in ("validation", "test"):
        frame = shop.get_candidates(fold)
        scores = ranker.predict_log_odds(frame.iloc[:, 4:].to_numpy()).astype(np.float32)
        shop.add_scores("my_copy", frame.assign(score=scores).sample(frac=1, random_state=0))
    repeats = shop.get_candidates("test", list_name="buy_again")
    shop.add_scores("oracle", repeats.assign(score=0))
    shop.add_scores("oracle", pl.from_pandas(repeats[["query_id", "product_id"]].assign(score=repeats["label"])))
    shop.add_scores("removed", frame.assign(score=0))
    shop.remove_scores("removed")
    shop.evaluate()
    return shop


@pytest.fixture(scope="module")
def scores(period_shop):
    return period_shop.get_candidates("test")[["query_id", "product_id"]].assign(score=0.5)


def test_own_rankers_scores_reproduce_its_row(shop):
    board = shop.leaderboard().query("list == 'top'").set_index("strategy")
    columns = ["validation", "test", "test_low", "test_high", "test_queries"]
    assert board.loc["my_copy", columns].tolist() == board.loc["lightgbm", columns].tolist()
    paired = shop.query("from comparisons where strategy = 'my_copy' and other = 'lightgbm'")
    assert len(paired) > 1 and (paired["difference"] == 0).all()


def test_labels_as_scores_reach_recall_ceiling(shop):
    hits = shop.get_candidates("test", list_name="buy_again").groupby("query_id")["label"].sum()
    counts = shop.query("""
        select query_id, label_count, weight from main_internal.label_counts join query_cuts using (query_id)
        where list = 'buy_again' and fold = 'test'
    """)
    recalls = counts["query_id"].map(hits).fillna(0).clip(upper=20) / counts["label_count"]
    measured = shop.query("from metrics where strategy = 'oracle' and metric = 'recall' and k = 20")
    assert measured[["fold", "list"]].to_numpy().tolist() == [["test", "buy_again"]]
    assert measured["value"][0] == pytest.approx(np.average(recalls, weights=counts["weight"]), abs=1e-9)


def test_added_scores_change_no_other_row_and_are_not_published(shop, period_shop):
    board = shop.leaderboard()
    is_added = board["strategy"].isin(["my_copy", "oracle"])
    pd.testing.assert_frame_equal(board[~is_added].reset_index(drop=True), period_shop.leaderboard())
    assert not board["is_published"][is_added].any()
    assert board.query("strategy == 'oracle'")["validation"].isna().all()
    assert "my copy" in (shop.directory / "published/report.html").read_text().lower()
    lists = "published/recommendations.parquet"
    assert (shop.directory / lists).read_bytes() == (period_shop.directory / lists).read_bytes()


def test_reorder_probabilities_get_f1(basket_shop, tmp_path):
    shop = copy_workspace(basket_shop, tmp_path / "shop")
    frame = shop.get_candidates("test", list_name="reorder")
    with pytest.raises(UsageError, match="must be probabilities"):
        shop.add_scores("oracle", frame.assign(score=2))
    shop.add_scores("oracle", frame.assign(score=frame["label"]))
    f1 = shop.evaluate().query("list == 'reorder'").set_index("strategy")["test"]
    assert f1["oracle"] > 0.95 > f1["expected_f1"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.assign(query_id=frame["query_id"] + 10**9), "unknown query_id"),
        (lambda frame: frame.assign(query_id=frame["query_id"] + 0.5), "unknown query_id"),
        (lambda frame: frame.assign(query_id=1), "not a candidate"),
        (lambda frame: frame.replace({"product_id": {"p07": "p7"}}), "'p7', have an unknown product_id"),
        (lambda frame: pd.concat([frame, frame[:1]]), "2 of the .* duplicate"),
        (lambda frame: frame.assign(score=frame["score"].shift()), "1 of the .* NaN"),
        (lambda frame: frame.assign(score=np.inf), "infinite"),
        (lambda frame: frame.assign(score="high"), "not a number"),
        (lambda frame: frame[1:], "test is partly scored: 1 of"),
        (lambda frame: frame[:0], "no rows"),
        (lambda frame: frame.drop(columns="score"), "0 columns named score"),
        (lambda frame: frame["score"].to_numpy(), "must be a frame"),
    ],
)
def test_add_scores_refuses_invalid_frame(period_shop, scores, change, message):
    with pytest.raises(UsageError, match=message):
        period_shop.add_scores("mine", change(scores))


@pytest.mark.parametrize("name", ["lightgbm", "CatBoost", "ensemble", "best_sellers", "expected_f1", "", "a\nb", None])
def test_add_scores_refuses_reserved_or_invalid_name(period_shop, scores, name):
    with pytest.raises(UsageError, match="name"):
        period_shop.add_scores(name, scores)
