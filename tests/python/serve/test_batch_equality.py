"""A request gives the lists that the batch published."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.serving_workloads import list_live_queries

COLUMNS = ["list", "rank", "product_id", "name", "score", "probability", "reason", "task", "reason_code"]
COLUMNS += ["reason_parameters", "usual_quantity"]


@pytest.mark.parametrize(
    "name", ["period_shop", "basket_shop", "cart_shop", "session_shop", "experiment_shop", "campaign_shop"]
)
def test_recommend_equals_batch(name, request):
    shop = request.getfixturevalue(name)
    queries = list_live_queries(shop, 80)
    assert len(queries) >= 5
    actual = pd.concat([shop.recommend(**arguments) for arguments, _ in queries], ignore_index=True)[COLUMNS]
    expected = pd.concat([rows for _, rows in queries], ignore_index=True)[COLUMNS]
    pd.testing.assert_frame_equal(actual, expected.astype(actual.dtypes), rtol=1e-4, atol=1e-4)


def test_experiment_shop_covers_control_gate_and_replay(experiment_shop):
    groups = experiment_shop.query("""
        select distinct is_control, order_count <= 3 from main_internal.query_index
        where task = 'cart' and fold = 'live'
    """)
    assert len(groups) == 4
    # The replayed feature has values for some of the lists that are compared, and the rankers use it.
    requests = [arguments for arguments, _ in list_live_queries(experiment_shop) if arguments["task"] == "session"]
    treated = set(experiment_shop.query("from experiment_groups where not is_control")["user_id"])
    frames = (experiment_shop.explain(**arguments) for arguments in requests if arguments["user_id"] in treated)
    assert any(
        len(frame.query("feature == 'shared_orders.shared_orders' and value > 1 and abs(contribution) > 0.001"))
        for frame in frames
    )


def test_recommend_returns_columns_of_recommendations(period_shop):
    expected = period_shop.query("from recommendations where user_id = 'u001' order by list, rank")
    actual = period_shop.recommend("u001")
    pd.testing.assert_frame_equal(actual, expected.astype(actual.dtypes), rtol=1e-4, atol=1e-4)


def test_candidates_keep_their_batch_scores(period_shop):
    published = period_shop.get_published_lists("u001", "u077", "u200").query("list == 'top'")

    @given(st.sampled_from(["u001", "u077", "u200"]), st.lists(st.integers(1, 20), min_size=1))
    def check_subset(user_id, ranks):
        expected = published[(published["user_id"] == user_id) & published["rank"].isin(ranks)]
        actual = period_shop.recommend(user_id, list_name="top", candidates=expected["product_id"][::-1])
        assert list(actual["product_id"]) == list(expected["product_id"])
        np.testing.assert_allclose(actual["score"], expected["score"], atol=1e-4)

    check_subset()


def test_reorder_set_is_computed_for_user_without_live_query(basket_shop):
    user_id = basket_shop.query("""
        select user_id from user_features anti join recommendations using (user_id) order by 1 limit 1
    """)["user_id"][0]
    bought = basket_shop.query(f"select product_id from events where user_id = '{user_id}'")["product_id"]
    reorder = basket_shop.recommend(user_id, list_name="reorder")
    assert len(reorder) and set(reorder["product_id"].dropna()) <= set(bought)
