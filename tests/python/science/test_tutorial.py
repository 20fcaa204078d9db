"""The tutorial notebook, and its custom feature, candidate source and ranker through a refresh."""

import json
from contextlib import chdir

import pandas as pd
import pytest

from basketry.errors import UsageError
from shops import ROOT, SEEDS, copy_workspace

RANKER = "my_ranker.ShallowTrees"


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    """The notebook's variables after its last cell."""
    root = tmp_path_factory.mktemp("tutorial")
    (root / "seeds").symlink_to(SEEDS)
    (root / "examples").mkdir()
    variables = {}
    with chdir(root / "examples"):
        for cell in json.loads((ROOT / "examples" / "tutorial.ipynb").read_text())["cells"]:
            if cell["cell_type"] == "code":
                exec(compile("".join(cell["source"]), cell["id"], "exec"), variables)
    return variables


def test_tutorial_reaches_paired_interval_and_published_lists(notebook):
    (row,) = notebook["comparison"].itertuples()
    assert row.difference_low < row.difference < row.difference_high
    assert row.value > 0.8 * row.other_value
    board = notebook["shop"].leaderboard().query("list == 'top'").set_index("strategy")
    assert {"my_model", "lightgbm", "ensemble", RANKER} <= set(board.index)
    assert list(board.index[board["is_published"]]) == [RANKER]
    assert notebook["lists"].query("list == 'top'")["probability"].between(0, 1).sum() == 20


def test_custom_feature_reaches_frame_and_analyst_view(notebook):
    assert notebook["train"]["weekend_purchases__weekend_share"].max() == 1
    mismatches = notebook["shop"].query("""
        with lines as (select distinct user_id, product_id, order_id, dayofweek(occurred_at) in (0, 6) as is_weekend
            from events where event_type = 'order' and user_id is not null)
        select count(*) as pairs,
            count(*) filter (abs(weekend_share - expected) > 1e-6 or weekend_share is null) as wrong
        from user_product_features
        inner join (select user_id, product_id, avg(is_weekend::int) as expected from lines group by all)
            using (user_id, product_id)
    """)
    assert mismatches["pairs"][0] > 1000 and mismatches["wrong"][0] == 0


def test_custom_source_appears_in_candidate_recall(notebook):
    recall = notebook["shop"].query("from candidate_recall").set_index("source")["recall"]
    assert 0 < recall["source_bulk_buys"] < recall["all"]


def test_refresh_scores_with_stored_ranker_and_drops_added_scores(notebook, tmp_path):
    shop = copy_workspace(notebook["shop"], tmp_path / "copy")
    sql = "select user_id, list, rank, product_id, probability from recommendations order by all"
    expected, earlier_frame = shop.query(sql), shop.get_candidates("test")
    (shop.directory / "my_ranker.py").unlink()
    shop.run(train=False)
    pd.testing.assert_frame_equal(shop.query(sql), expected, atol=1e-4)
    with pytest.raises(UsageError, match="earlier build"):
        shop.add_scores("late", earlier_frame.assign(score=1.0))
    with pytest.raises(UsageError, match="refreshed warehouse has no test fold"):
        shop.get_candidates("test")
    assert list(shop.get_candidates("live").columns) == list(earlier_frame.columns)
    with pytest.raises(UsageError, match='no scores named "my_model"'):
        shop.remove_scores("my_model")
