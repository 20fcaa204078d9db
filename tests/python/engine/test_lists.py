"""What the published lists hold."""

from published_lists import assert_lists_are_well_formed, group_lists, read_published, read_purchases

from basketry.training.rankers import RANKER_NAMES
from benchmarks.seed_shop import UNAVAILABLE
from shops import SAUCE, SPAGHETTI, read_seed_events


def test_lists_are_ranked_unique_and_have_reasons(any_shop):
    assert_lists_are_well_formed(read_published(any_shop))


def test_next_period_lists_keep_to_their_scopes(period_shop):
    rows, purchases = read_published(period_shop), read_purchases().groupby("user_id")["product_id"].agg(set)
    user_ids = set(period_shop.query("from users")["user_id"])
    assert set(group_lists(rows, "top")) == set(group_lists(rows, "discover")) == user_ids
    assert set(rows[rows["list"].isin(["top", "discover"])].groupby(["user_id", "list"]).size()) == {20}
    for user_id, products in group_lists(rows, "discover").items():
        assert not set(products) & purchases.get(user_id, set())
    for name in ("buy_again", "due"):
        assert all(set(products) <= purchases[user_id] for user_id, products in group_lists(rows, name).items())


def test_due_list_obeys_threshold_and_timing(period_shop):
    features = period_shop.query("from user_product_features")
    rows = read_published(period_shop).query("list == 'due'").merge(features, on=["user_id", "product_id"])
    threshold = period_shop.query("select threshold from published_strategies where list = 'due'").iloc[0, 0]
    curve = period_shop.query("from due_curve where fold = 'validation'")
    assert curve.loc[curve["threshold"] == threshold, "f1"].item() == curve["f1"].max()
    assert len(rows) > 50
    assert (rows["probability"] >= threshold).all()
    assert rows["days_since_last"].between(3, 3 * rows["mean_gap_days"] + 7).all()


def test_availability_applies_to_live_lists_only(period_shop):
    assert not set(read_published(period_shop)["product_id"]) & set(UNAVAILABLE)
    backtest = period_shop.query("""
        select distinct product_id from main_internal.backtest_lists inner join catalogue using (product_key)
    """)
    assert set(UNAVAILABLE) <= set(backtest["product_id"])


def test_top_and_discover_hold_one_product_per_variant_group(period_shop):
    variants = period_shop.query("select product_id, variant_group from products where variant_group is not null")
    sizes = read_published(period_shop).merge(variants).groupby(["list", "user_id", "variant_group"]).size()
    max_sizes = sizes.groupby("list").max()
    assert (max_sizes["top"], max_sizes["discover"]) == (1, 1)
    assert max_sizes["buy_again"] > 1


def test_fully_returned_product_is_not_listed_for_that_user(period_shop):
    events = read_seed_events().query("event_type in ('order', 'return')").sort_values("occurred_at")
    totals = events.groupby(["user_id", "product_id"]).agg(units=("quantity", "sum"), last_type=("event_type", "last"))
    returned, rows = set(totals.query("units <= 0 and last_type == 'return'").index), read_published(period_shop)
    assert returned
    assert not returned & set(zip(rows["user_id"], rows["product_id"], strict=True))


def test_guests_count_towards_products_and_get_no_list(period_shop):
    lines = read_seed_events().query("event_type == 'order'").drop_duplicates(["order_id", "product_id"])
    assert lines["user_id"].isna().any()
    assert period_shop.query("select sum(orders) from product_features").iloc[0, 0] == len(lines)
    assert read_published(period_shop)["user_id"].notna().all()


def test_cart_lists_find_planted_pair_within_rules(cart_shop):
    rows = read_published(cart_shop).merge(cart_shop.query("select product_id, category from products"))
    lists = group_lists(rows, "top", ["user_id", "order_id"])
    assert len(lists) == 5
    assert lists["stranger", "pasta"][0] == SAUCE
    assert set(lists["u001", "pasta"][:2]) <= set(read_purchases().query("user_id == 'u001'")["product_id"])
    assert SPAGHETTI not in lists["u001", "pasta"]
    assert all(product < "p40" for product in lists["u002", "huge"])
    assert {len(products) for cart, products in lists.items() if cart[1] != "huge"} == {15}
    assert rows.groupby(["user_id", "order_id", "category"]).size().max() == 2
    assert "p01" not in set(rows["product_id"])
    assert "Baby" not in set(rows["category"])


def test_validation_winner_is_published(any_shop):
    """Within the noise, the ensemble stands for its own rankers and the gate: test_choices has that rule."""
    for name, board in any_shop.leaderboard().groupby("list"):
        if name not in ("overall", "due", "reorder") and board["validation"].notna().any():
            published = board[board["is_published"]].squeeze()
            better = set(board.loc[board["validation"] > published["validation"], "strategy"])
            assert better <= ({*RANKER_NAMES, "gated_ensemble"} if published["strategy"] == "ensemble" else set())


def test_rankers_learn_planted_repurchase_intervals(period_shop):
    scores = period_shop.leaderboard().query("list == 'top'").set_index("strategy")["test"]
    assert scores.drop(["best_sellers", "decayed_frequency"]).min() > scores["decayed_frequency"] + 0.03


def test_reorder_set_holds_past_purchases_or_none(basket_shop):
    rows = read_published(basket_shop).query("list == 'reorder'")
    assert set(rows["order_id"]) == set(basket_shop.query("from live_events")["order_id"])
    purchases = basket_shop.query("select user_id, product_id from user_product_features")
    assert len(rows.merge(purchases)) == rows["product_id"].notna().sum() > 0


def test_unusual_sessions_get_three_full_lists(session_shop):
    rows = read_published(session_shop)
    assert rows.groupby(["session_id", "list"]).size().tolist() == [20] * 15
    assert "0" in group_lists(rows, "cart", "session_id")["one event"]
    assert SPAGHETTI in group_lists(rows, "order", "session_id")["milliseconds"][:3]


def test_clicks_and_carts_are_features_and_not_purchases(period_shop):
    line_count = len(read_purchases().drop_duplicates(["order_id", "product_id"]))
    assert period_shop.query("select sum(times_ordered) from user_product_features").iloc[0, 0] == line_count
    assert period_shop.query("select max(carts) from main_internal.user_product_signals").iloc[0, 0] > 0


def test_related_products_find_planted_pairs(period_shop):
    related = read_published(period_shop, "related_products").query("rank == 1").set_index(["relation", "name"])
    for relation in ("bought_together", "added_next"):
        assert related.loc[(relation, "Spaghetti"), "related_name"] == "Pasta Sauce"
        assert related.loc[(relation, "Spaghetti"), "lift"] > 3
    assert related.loc[("substitute", "Whole Milk 1 l"), "related_name"] == "Oat Drink"
