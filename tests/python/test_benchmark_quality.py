import duckdb
import numpy as np
import pandas as pd
import pytest

from benchmarks.quality.matrix_peers import implicit_model, tifu_knn, tifu_vectors
from benchmarks.quality.peers import PEERS
from benchmarks.quality.protocol import average_precisions, read_shop, shop_of, week_from
from benchmarks.quality.purchases import Request, filled
from benchmarks.quality.tables import Result, quality_tables

AS_OF = pd.Timestamp("2024-06-01")


def shop_with(purchases):
    """From (user, product, days after AS_OF)."""
    lines = pd.DataFrame(purchases, columns=["user_id", "product_id", "day"])
    return shop_of(lines.assign(day=AS_OF + pd.to_timedelta(lines.day, unit="D"), price=1.0, category=None))


def lists_with(products_by_user):
    rows = [(user, *entry) for user, listed in products_by_user.items() for entry in enumerate(listed, start=1)]
    return pd.DataFrame(rows, columns=["user_key", "rank", "product_key"])


def products_of(lists, user_key):
    return lists[lists.user_key == user_key].sort_values("rank").product_key.tolist()


def test_average_precision_follows_its_definition():
    label_set = lists_with({0: [1, 2, 3], 1: [1], 2: range(30), 3: [1, 2], 4: [12]})
    lists = lists_with({0: [1, 9, 2], 2: range(12), 3: [1, 1, 2], 4: range(20), 5: [1]})

    assert average_precisions(lists, label_set).to_dict() == pytest.approx(
        {0: (1 + 2 / 3) / 3, 1: 0, 2: 1, 3: (1 + 2 / 3) / 2, 4: 0}
    )


def test_a_week_judges_returning_buyers_and_hides_its_purchases():
    shop = shop_with([(0, 0, -1), (0, 0, 0), (0, 1, 6), (0, 2, 7), (1, 0, 3), (2, 0, -5)])

    week = week_from(shop, AS_OF)

    assert len(week.question.past) == 2
    assert week.question.users.tolist() == [0]
    assert week.label_set["top"].to_numpy().tolist() == [[0, 0], [0, 1]]
    assert week.label_set["discover"].to_numpy().tolist() == [[0, 1]]


def test_only_a_known_users_order_is_a_purchase_and_only_once_a_day(tmp_path):
    with duckdb.connect(tmp_path / "warehouse.duckdb") as connection:
        connection.execute(
            """
            create table events as
            select *, timestamp '2024-06-01 09:00' as occurred_at, 2.0 as price
            from (values
                ('007', 'milk', 'order', 1), ('007', 'milk', 'order', 2), ('007', 'tea', 'order', null),
                ('007', 'jam', 'order', 0), ('007', 'jam', 'return', -1), ('007', 'jam', 'click', 1),
                (null, 'jam', 'order', 1)
            ) as lines (user_id, product_id, event_type, quantity)
            """
        )

    shop = read_shop(tmp_path / "warehouse.duckdb", None)

    assert (list(shop.user_ids), list(shop.product_ids), len(shop.purchases)) == (["007"], ["milk", "tea"], 2)
    assert shop.end == pd.Timestamp("2024-06-02")


def test_short_lists_are_filled_with_best_sellers_and_discover_only_with_unbought_ones():
    shop = shop_with([(0, 0, -1), (1, 0, -1), (2, 0, -1), (1, 1, -1), (2, 1, -1), (2, 2, -1), (0, 2, 0)])
    question = week_from(shop, AS_OF).question

    assert products_of(filled(lists_with({0: [2]}), question, "top"), 0) == [2, 0, 1]
    assert products_of(filled(lists_with({0: [2]}), question, "discover"), 0) == [2, 1]


def test_tifu_decays_within_groups_and_between_them():
    fourteen_baskets = shop_with([(0, baskets_ago, -1 - baskets_ago) for baskets_ago in range(14)])

    vector = tifu_vectors(fourteen_baskets.purchases, basket_decay=0.9, group_decay=0.5).toarray()[0]

    assert vector == pytest.approx(np.outer(0.5 ** np.arange(7) / 7, [1 / 2, 0.9 / 2]).ravel())


@pytest.mark.parametrize(
    ("recommend", "settings"),
    [
        (tifu_knn, {"neighbours": 3, "basket_decay": 0.9, "group_decay": 0.7, "own_share": 0.7}),
        (implicit_model, {"model": "tfidf", "half_life_days": 60, "neighbours": 10}),
        (implicit_model, {"model": "als", "half_life_days": 60, "factors": 2, "regularization": 0.1, "alpha": 5.0}),
    ],
)
def test_a_matrix_peer_discovers_what_similar_users_buy(recommend, settings):
    two_tastes = [(user, 4 * (user % 2) + product, -1) for user in range(12) for product in range(4)]
    two_tastes.remove((0, 3, -1))
    question = week_from(shop_with([*two_tastes, (0, 3, 0)]), AS_OF).question

    discovered = products_of(recommend(question, Request("discover", settings)), 0)

    assert discovered[0] == 3
    assert not {0, 1, 2} & set(discovered)
    assert {0, 1, 2} <= set(products_of(recommend(question, Request("top", settings)), 0))


def test_tuning_keeps_the_best_choice_on_validation():
    (decayed_frequency,) = (peer for peer in PEERS if peer.name == "Decayed frequency")
    # Only the shortest half-life puts the new habit above the old one.
    shop = shop_with([*((0, 0, -day) for day in range(60, 68)), (0, 1, -1), (0, 1, 2)])

    assert decayed_frequency.tune(week_from(shop, AS_OF)) == [Request("top", {"half_life_days": 15})]


def test_differences_are_paired_by_user():
    peer = pd.Series(np.linspace(0, 0.8, 40), index=np.arange(40) // 2)
    results = [
        Result(contender, list_name, {}, scores)
        for list_name in ("top", "discover")
        for contender, scores in {"Basketry": peer + 0.01, "Peer": peer}.items()
    ]

    tables = quality_tables(results, AS_OF, week_count=2)

    assert "20 users, 40 user-weeks" in tables
    assert "| Peer | 0.4000 [0." in tables
    assert "| +0.0100 [+0.0100, +0.0100] |" in tables
