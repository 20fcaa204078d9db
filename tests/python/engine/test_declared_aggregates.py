"""Every aggregate that the YAML declares, against a slow reference that reads the same declarations."""

import math
from collections import Counter, defaultdict
from statistics import mean

import numpy as np
import pytest

from basketry.build.compiler import load_graph
from replay import approximate

NODES = {name: node for name, node in load_graph().nodes.items() if "kind" in node.meta}
AGGREGATES = {"sum": sum, "avg": mean, "min": min, "max": max}


def list_models(*kinds):
    return sorted(name for name, node in NODES.items() if node.meta["kind"] in kinds)


def group_records(replay, sql, *keys):
    groups = defaultdict(list)
    for record in replay.fetch_records(sql):
        groups[tuple(record[key] for key in keys)].append(record)
    return groups


def sample_seeds(replay, name):
    """The seed products of some queries of each fold and task that uses the model, by query_id."""
    sql = f"""
        from seed_products where query_id in (
            select query_id from query_cuts where task in (select task from model_tasks where model = '{name}')
            qualify row_number() over (partition by task, fold order by query_hash) <= 8
        )
    """
    return {query_id: seeds for (query_id,), seeds in group_records(replay, sql, "query_id").items()}


def compute_aggregate(declaration, terms):
    """Each term maps an alias ("seeds", "pairs" or a source) to its row."""
    values = []
    for term in terms:
        factors = [term["seeds"][declaration["weight"]]] if "weight" in declaration else []
        if "score" in declaration:
            factors.append(term[declaration.get("source", "pairs")].get(declaration["score"]))
        if None not in factors:
            values.append(math.prod(factors))
    return AGGREGATES[declaration["aggregate"]](values) if values else None


def assert_aggregates(replay, name, terms):
    """`terms` maps each key of the model's grain, query_id first, to the terms that are aggregated for it."""
    query_ids = sorted({key[0] for key in terms})
    rows = group_records(replay, f"from {name} where query_id in {query_ids}", *NODES[name].meta["grain"])
    assert rows.keys() == terms.keys()
    assert len(rows) > 20
    for column, declared in NODES[name].columns.items():
        expected = {key: compute_aggregate(declared["meta"], terms[key]) for key in terms}
        assert {key: row[column] for key, (row,) in rows.items()} == approximate(expected), column


def test_every_declared_kind_has_a_reference():
    kinds = ("cart", "same_product", "same_group", "pairs", "baskets", "embedding", "user_embedding")
    assert list_models(*kinds) == sorted(NODES)


def test_seed_products_follow_live_session(all_tasks):
    seeds = all_tasks.fetch_frame("""
        from seed_products inner join catalogue using (product_key)
        where query_id in (select query_id from query_cuts where task = 'session' and session_id = 'repeats')
        order by steps_ago
    """)
    assert list(seeds["product_id"]) == ["p07", "p08", "p07"]
    assert list(seeds["event_type"]) == ["click", "cart", "click"]
    expected = {
        "position": [3, 2, 1],
        "seconds_ago": [0, 60, 120],
        "dwell_seconds": [0, 60, 60],
        "is_latest": [1, 1, 0],
        "is_last": [1, 0, 0],
        "inverse_size": [1 / 3] * 3,
        "inverse_rank": [1, 1 / 2, 1 / 3],
        "recency": [0.5 ** (steps / 3) for steps in range(3)],
        "typed_recency": [1, 6 * 0.5**0.1, 0.5**0.2],
    }
    for column, values in expected.items():
        assert list(seeds[column].fillna(0)) == pytest.approx(values), column


@pytest.mark.parametrize("name", list_models("cart"))
def test_cart_aggregates_equal_reference(all_tasks, name):
    sources = {column["meta"]["source"] for column in NODES[name].columns.values() if "source" in column["meta"]}
    grains = {source: all_tasks.graph.nodes[source].meta["grain"] for source in sources}
    tables = {source: group_records(all_tasks, f"from {source}", *grain) for source, grain in grains.items()}

    def create_term(seed):
        keys = seed | {"query_id": seed["profile_id"]}
        rows = {source: tables[source].get(tuple(map(keys.get, grain)), [{}])[0] for source, grain in grains.items()}
        return rows | {"seeds": seed}

    queries = sample_seeds(all_tasks, name)
    assert_aggregates(all_tasks, name, {(query_id,): list(map(create_term, queries[query_id])) for query_id in queries})


@pytest.mark.parametrize("name", list_models("same_product", "same_group"))
def test_membership_aggregates_equal_reference(all_tasks, name):
    key_column, terms = NODES[name].meta["grain"][1], defaultdict(list)
    table = "product_groups" if key_column == "group_key" else "catalogue"
    memberships = group_records(all_tasks, f"from {table}", "product_key")
    for query_id, seeds in sample_seeds(all_tasks, name).items():
        for seed in seeds:
            for membership in memberships[seed["product_key"],]:
                terms[query_id, membership[key_column]].append({"seeds": seed})
    assert_aggregates(all_tasks, name, terms)


@pytest.mark.parametrize("name", list_models("pairs"))
def test_pair_aggregates_equal_reference(all_tasks, name):
    key_column, terms = NODES[name].meta.get("key", "product_key"), defaultdict(list)
    pairs = group_records(all_tasks, f"from {NODES[name].meta['pairs']}", "snapshot_id", key_column)
    snapshots = {snapshot for snapshot, _ in pairs}
    for query_id, seeds in sample_seeds(all_tasks, name).items():
        for seed in seeds:
            snapshot = seed["snapshot_id" if seed["snapshot_id"] in snapshots else "group_snapshot_id"]
            # A position leads to the next one, so only the last seed's is looked up.
            if seed["is_paired"] and (key_column == "product_key" or seed["is_last"]):
                for pair in pairs[snapshot, seed[key_column]]:
                    terms[query_id, pair["other_key"]].append({"seeds": seed, "pairs": pair})
    assert_aggregates(all_tasks, name, terms)


def select_top_keys(scores, count):
    return sorted(scores, key=lambda key: (-np.float32(scores[key]), key))[:count]


@pytest.mark.parametrize("name", list_models("baskets"))
def test_basket_aggregates_equal_reference(all_tasks, name):
    meta, terms = NODES[name].meta, defaultdict(list)
    is_personal = all_tasks.graph.nodes[meta["index"]].partition_scope == "profile"
    owner = ["query_id"] if is_personal else []
    index_keys = [*(owner or ["snapshot_id", "basket_kind"]), "product_key"]
    index = group_records(all_tasks, f"from {meta['index']}", *index_keys)
    lines = group_records(all_tasks, f"from {meta['lines']}", *owner, "basket_key")
    for query_id, seeds in sample_seeds(all_tasks, name).items():
        similarities, profile = Counter(), {"query_id": seeds[0]["profile_id"]}
        for seed in seeds:
            if seed["is_paired"] and seed["is_latest"]:
                for entry in index[tuple(map((seed | profile).get, index_keys))]:
                    weight = seed["recency"] if seed["basket_kind"] == "visit" else 1
                    similarities[entry["basket_key"]] += weight * entry["weight"]
        baskets = select_top_keys(similarities, None if is_personal else 2 * seeds[0]["neighbour_count"])
        vote_total = sum(similarities[basket] ** 2 for basket in baskets)
        for basket in baskets:
            vote = similarities[basket] ** 2
            weights = {"similarity": similarities[basket], "vote": vote, "vote_share": vote / vote_total}
            for line in lines[*map(profile.get, owner), basket]:
                terms[query_id, line["product_key"]].append({"seeds": weights, "pairs": line})
    assert_aggregates(all_tasks, name, terms)


def test_basket_index_keeps_smallest_and_latest_orders(all_tasks):
    sql = "select *, user_key::bigint * 1000000 + order_index as basket_key from purchases where order_size > 1"
    products = group_records(all_tasks, sql, "product_key")
    weights = {
        product: {line["basket_key"]: 0.5 ** (line["period"] / 20) / math.sqrt(line["order_size"]) for line in lines}
        for (product,), lines in products.items()
    }
    max_weight, line_count = max(max(row.values()) for row in weights.values()), sum(map(len, weights.values()))
    basket_count = 3 * all_tasks.fetch_scalar("select max(neighbour_count) from task_plans")
    expected = {
        (product, basket): baskets[basket] / max_weight * math.log(1 + line_count / len(baskets) / 10)
        for product, baskets in weights.items()
        for basket in select_top_keys(baskets, basket_count)
    }
    rows = all_tasks.fetch_records("from basket_index where snapshot_id = 0 and basket_kind = 'order'")
    assert len(rows) < line_count
    assert {(row["product_key"], row["basket_key"]): row["weight"] for row in rows} == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("name", list_models("embedding"))
def test_embedding_aggregates_equal_mean_cosine(all_tasks, name):
    vectors = group_records(all_tasks, "from product_vectors", "snapshot_id", "product_key")
    queries = sample_seeds(all_tasks, name)
    rows = all_tasks.fetch_records(f"from {name} where query_id in {list(queries)} and product_key % 5 = 0")
    assert len(rows) > 100
    for row in rows:
        seeds = [seed for seed in queries[row["query_id"]] if seed["is_paired"]]
        (candidate,) = vectors[seeds[0]["snapshot_id"], row["product_key"]]
        for column, declared in NODES[name].columns.items():
            weight, embedding = declared["meta"]["weight"], declared["meta"]["score"]
            terms = [
                (np.dot(vector[embedding], candidate[embedding]), seed[weight])
                for seed in seeds
                for vector in vectors[seed["snapshot_id"], seed["product_key"]]
                if seed[weight]
            ]
            expected = np.average([term[0] for term in terms], weights=[term[1] for term in terms]) if terms else None
            assert row[column] == (expected and pytest.approx(expected, abs=1e-5)), column
    assert np.linalg.norm(candidate["factorization"]) == pytest.approx(1)


def test_factorization_of_small_shop_learns_from_every_user(all_tasks):
    actual = all_tasks.fetch_scalar("select count(distinct user_key) from user_product_periods")
    assert actual == all_tasks.fetch_scalar(
        "select count(distinct user_key) from timeline where event_type != 'return'"
    )


def test_user_embedding_score_equals_dot_product(all_tasks):
    users = group_records(all_tasks, "from user_vectors", "snapshot_id", "user_key")
    products = group_records(all_tasks, "from product_vectors", "snapshot_id", "product_key")
    rows = all_tasks.fetch_records(
        "from user_embedding_scores join query_index using (query_id) where query_id % 99 = 0"
    )
    assert len(rows) > 100
    for row in rows:
        (user,), (product,) = (
            users[row["snapshot_id"], row["user_key"]],
            products[row["snapshot_id"], row["product_key"]],
        )
        assert row["factorization_score"] == pytest.approx(np.dot(user["factors"], product["factors"]), abs=1e-5)
