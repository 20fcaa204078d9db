"""Product names as tokens, similar products, features and candidates."""

import math
from collections import Counter, defaultdict

import pandas as pd
import pytest

from replay import Replay, approximate

TOKEN_SQL = "select product_id, token, weight from product_tokens inner join catalogue using (product_key)"
SIMILAR_SQL = """
    select product_id, list(related_product_id order by rank), max(score)
    from related_products where relation = 'similar' group by all
"""
NAMES = {
    "green": "Green Tea",
    "black": "Black Tea",
    "jasmine": "Jasmine green tea",
    "retired": "Green tea bags",
    "soap": "Soap",
    "dots": "...",
    "unnamed": None,
}


def create_shop(names, purchases, recipe=None):
    products = [{"product_id": key, "name": name, "is_available": key != "retired"} for key, name in names.items()]
    events = [
        {"user_id": user, "order_id": f"{user} {day}", "product_id": product, "event_type": "order", "quantity": 1}
        | {"occurred_at": pd.Timestamp("2024-01-01") + pd.Timedelta(days=day)}
        for user, product, days in purchases
        for day in days
    ]
    return Replay.create({"train_periods": 1} | (recipe or {}), products=products, events=events)


def read_vectors(replay):
    vectors = defaultdict(dict)
    for product_id, token, weight in replay.fetch_rows(TOKEN_SQL):
        vectors[product_id][token] = weight
    return vectors


def compute_cosine(first, second):
    return sum(weight * second.get(token, 0) for token, weight in first.items())


def test_product_tokens_equal_tf_idf_in_any_script():
    expected_tokens = {
        "Café-crème, CAFÉ 1L": {"café", "crème", "1l"},
        "Молоко 1l": {"молоко", "1l"},
        "有機牛乳1L": {"有機", "機牛", "牛乳", "1l"},
        "牛乳・茶": {"牛乳", "茶"},
        "นมสด": {"นม", "มส", "สด"},
        "हरी चाय": {"हरी", "चाय"},
        "شاي أخضر": {"شاي", "أخضر"},
    }
    names = {str(index): name for index, name in enumerate(expected_tokens)}
    vectors = read_vectors(create_shop(names | {"unnamed": None}, []).build("product_tokens"))
    counts = Counter(token for tokens in expected_tokens.values() for token in tokens)
    assert vectors.keys() == names.keys()
    for product_id, name in names.items():
        idf = {token: math.log(1 + len(names) / counts[token]) for token in expected_tokens[name]}
        assert vectors[product_id] == approximate({token: idf[token] / math.hypot(*idf.values()) for token in idf})


def test_similar_products_have_exact_cosine_and_linear_size_when_blocked():
    names = {f"p{index}": f"shirt colour{index % 7} style{index // 3}" for index in range(300)}
    replay = create_shop(names, [("ann", "p0", [0])])
    replay.set_sql("token_blocks", replay.graph.nodes["token_blocks"].sql.replace("5000000.0", "1"))
    vectors = read_vectors(replay.build("similar_products"))
    assert (
        replay.fetch_scalar("select max(n) from (select count(*) n from token_blocks group by token_key, block_index)")
        == 10
    )
    rows = replay.fetch_rows("""
        select products.product_id, others.product_id, similarity, match_rank from similar_products
        inner join catalogue as products using (product_key)
        inner join catalogue as others on other_key = others.product_key
    """)
    assert Counter(row[0] for row in rows) == dict.fromkeys(names, 10)
    for first, second, similarity, match_rank in rows:
        assert similarity == pytest.approx(compute_cosine(vectors[first], vectors[second]), rel=1e-5)
        assert (match_rank <= 2) == (int(first[1:]) // 3 == int(second[1:]) // 3)


def test_relation_similar_covers_every_named_product_with_eligible_ones():
    replay = create_shop(NAMES, [("ann", "green", [0, 7]), ("bob", "soap", [0])], {"backtest": False})
    related = {key: (others, score) for key, others, score in replay.build("related_products").fetch_rows(SIMILAR_SQL)}
    assert related.keys() == NAMES.keys() - {"unnamed"}
    assert related["green"][0] == ["jasmine", "black"]
    assert {key for key, (_, score) in related.items() if score == 0} == {"soap", "dots"}
    assert all({key, "retired"}.isdisjoint(others) for key, (others, _) in related.items())


@pytest.mark.parametrize("has_unsold_product", [True, False])
def test_source_similar_proposes_product_without_events_unless_catalogue_reveals_sale(has_unsold_product):
    purchases = [("ann", "green", range(0, 70, 5)), ("bob", "soap", range(0, 70, 5)), ("bob", "jasmine", [69])]
    names = {key: NAMES[key] for key in ("green", "soap", "jasmine", *["black", "retired"] * has_unsold_product)}
    replay = create_shop(names, purchases).build("profile_candidates")
    rows = replay.fetch_rows("""
        select snapshot_id = 0, product_id from profile_candidates inner join catalogue using (product_key)
        inner join query_index using (query_id) inner join user_index using (user_key)
        where source = 'similar' and visitor_id = 'ann'
    """)
    backtest, live = ({key for is_live, key in rows if is_live == expected} for expected in (False, True))
    assert ("jasmine" in backtest) == ("black" in live) == has_unsold_product
    assert "retired" not in live


def test_source_similar_proposes_every_new_product_among_tied_matches():
    names = {f"p{index}": f"tea number{index}" for index in range(20)}
    replay = create_shop(names, [("ann", "p0", [0])], {"backtest": False}).build("source_similar")
    assert replay.fetch_scalar("select count(*) from source_similar") == len(names) - 1


def test_shop_without_names_has_no_rows():
    replay = create_shop({"green": None}, [("ann", "green", range(0, 70, 5))]).build("name_affinity")
    for table in ("product_tokens", "similar_products", "named_product_demand", "name_affinity"):
        assert replay.fetch_rows(f"from {table}") == []


def test_name_affinity_equals_reference(all_tasks):
    keys = dict(all_tasks.fetch_rows("select product_id, product_key from catalogue"))
    vectors = {keys[product_id]: vector for product_id, vector in read_vectors(all_tasks).items()}
    assert any(token.startswith("category:") for token in vectors[1])
    profile_id = all_tasks.fetch_scalar("""
        select mode(query_id order by query_id) from user_product_counts inner join query_index using (query_id)
        where snapshot_id = 1
    """)
    orders = dict(all_tasks.fetch_rows("select product_key, orders_fast from product_totals where snapshot_id = 1"))
    bought = all_tasks.fetch_records(f"from user_product_counts where query_id = {profile_id}")
    expected = {}
    for other_key, order_count in orders.items():
        demand = order_count * len(orders) / sum(orders.values())
        terms = [
            (cosine, row["decayed_frequency"], 0.5 ** (row["days_since_last"] / 60))
            for row in bought
            if row["product_key"] != other_key
            and (cosine := compute_cosine(vectors[row["product_key"]], vectors[other_key])) ** 2 * demand >= 0.2
        ]
        if terms:
            frequency = sum(cosine**2 * frequency for cosine, frequency, _ in terms)
            values = (
                frequency,
                max(terms)[0],
                max(cosine * recency for cosine, _, recency in terms),
                frequency * demand,
            )
            expected[other_key] = pytest.approx(values, rel=1e-4)
    rows = all_tasks.fetch_rows(f"select * exclude (query_id) from name_affinity where query_id = {profile_id}")
    assert len(rows) > 5
    assert {row[0]: row[1:] for row in rows} == expected
