import numpy as np
import pandas as pd
import pytest

from basketry.errors import UsageError

KEYS = ["query_id", "user_id", "product_id", "label"]


def sort_frame(frame):
    return frame.sort_values(["query_id", "product_id"], ignore_index=True)


def test_frame_has_keys_then_numeric_features(any_shop):
    frame = any_shop.get_candidates("test")
    assert list(frame.columns[:4]) == KEYS
    assert set(frame.dtypes.iloc[4:]) == {np.dtype("float32")}
    assert all(name.isidentifier() for name in frame.columns)
    assert frame["query_id"].is_monotonic_increasing and not frame.duplicated(["query_id", "product_id"]).any()
    assert set(frame["label"]) == {0, 1}


def test_test_labels_are_purchases_in_period_after_cutoff(period_shop):
    frame = period_shop.get_candidates("test")
    purchases = period_shop.query("""
        select distinct query_id, product_id, 1 as expected
        from query_cuts join main_internal.snapshots using (snapshot_id) join events using (user_id)
        where event_type = 'order' and occurred_at::date - date '1970-01-01' - cutoff_day between 0 and 6
    """)
    assert frame["label"].tolist() == frame.merge(purchases, how="left")["expected"].fillna(0).tolist()


@pytest.mark.parametrize("list_name", ["top", "discover"])
def test_train_frame_has_rankers_sampled_rows(period_shop, list_name):
    expected = period_shop.query(f"""
        select query_id, product_id, is_positive::tinyint as label
        from main_internal.training_rows join queries using (query_id) join catalogue using (product_key)
        where head = '{list_name}' and fold = 'train'
    """)
    frame = period_shop.get_candidates("train", list_name=list_name)
    pd.testing.assert_frame_equal(sort_frame(frame[expected.columns]), sort_frame(expected))


def test_stream_and_view_equal_frame(period_shop):
    frame = sort_frame(period_shop.get_candidates("validation", list_name="buy_again"))
    assert (frame["user_product_counts__times_ordered"] > 0).all()
    reader = period_shop.get_candidates("validation", list_name="buy_again", stream=True)
    pd.testing.assert_frame_equal(sort_frame(reader.read_pandas()), frame)
    view = period_shop.query(
        "select * exclude (fold, list) from next_period_candidates where fold = 'validation' and list = 'buy_again'"
    )
    pd.testing.assert_frame_equal(sort_frame(view), frame)


def test_live_frame_has_no_labels(cart_shop):
    frame = cart_shop.get_candidates("live")
    assert frame["label"].isna().all() and {"u001", "stranger"} <= set(frame["user_id"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["dev"], "train, validation"), (["test", "cart"], "next_period"), (["test", None, "x"], "top, buy_again")],
)
def test_get_candidates_names_valid_arguments(period_shop, arguments, message):
    with pytest.raises(UsageError, match=f"Choose from {message}"):
        period_shop.get_candidates(*arguments)
