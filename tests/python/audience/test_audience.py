"""Audiences: the SQL against plain Python, a planted preference, the rules, and the command."""

import io
import math

import numpy as np
import pandas as pd
import pytest

from basketry import BasketryError
from basketry.audience import builder
from basketry.cli import main
from replay import Replay
from shops import copy_workspace

START = pd.Timestamp("2024-01-01")
DAY_COUNT = 120
THEMES = ("red kite", "blue whale", "green frog", "gold star")
RECIPE = {"task": "next_period", "as_of": (START + pd.Timedelta(days=DAY_COUNT)).date()}
# Product n has the theme n % 4, and is launched on day 2n. The last ones have no event.
PRODUCTS = pd.DataFrame({"product_id": f"p{n}", "name": f"{THEMES[n % 4]} {n}", "price": 2.0} for n in range(64))


def create_events():
    """User n mostly buys products of the theme n % 4."""
    random, rows = np.random.default_rng(0), []
    for user in range(80):
        for day in random.integers(0, DAY_COUNT, 12):
            weights = np.array([1 if n % 4 == user % 4 else 0.02 for n in range(day // 2 + 1)])
            product = random.choice(len(weights), p=weights / weights.sum())
            rows.append((f"u{user}", f"p{product}", START + pd.Timedelta(days=day), "order", 1, 2.0))
    columns = ["user_id", "product_id", "occurred_at", "event_type", "quantity", "price"]
    return pd.DataFrame(rows, columns=columns).drop_duplicates()


def create_replay(events, recipe=None, **tables):
    replay = Replay.create(RECIPE | (recipe or {}), events=events, products=PRODUCTS, **tables)
    return replay.build("product_tokens", "purchases", "ineligible_products", "excluded_products")


@pytest.fixture(scope="module")
def trained():
    replay = create_replay(create_events())
    return replay, builder.train_model(replay.project)


def fetch_features(replay, window_id):
    return replay.fetch_frame(f"""
        select visitor_id, product_id, features.* exclude (user_key, product_key) from audience_features as features
        inner join user_index using (user_key) inner join catalogue using (product_key)
        where window_id = {window_id} order by all
    """).set_index(["visitor_id", "product_id"])


def test_features_match_reference(trained):
    replay, events = trained[0], create_events()
    events["days_ago"] = DAY_COUNT - 28 - (events["occurred_at"] - START).dt.days
    past = events[events["days_ago"] > 0].assign(weight=lambda rows: 0.5 ** (rows["days_ago"] / 90))
    tokens = replay.fetch_frame("from product_tokens natural join catalogue")
    vectors = tokens.pivot_table("weight", "product_id", "token", fill_value=0)
    owners = past.groupby("product_id")["user_id"].agg(set)
    product_counts = past.groupby("user_id")["product_id"].nunique()
    actual = fetch_features(replay, 1)
    for target in ("p40", "p47"):
        buyers = owners.get(target, set())
        cosines = past["product_id"].map(vectors @ vectors.loc[target]) * (past["product_id"] != target)
        shares = {
            other: sum(1 / (product_counts[user] + 1) for user in buyers & users) ** 2 / (len(users) + 1) ** 1.5
            for other, users in owners.drop(target, errors="ignore").items()
        }
        affinities = past["weight"] * past["product_id"].map(shares).fillna(0)
        rows = actual.xs(target, level="product_id")
        assert set(rows.index) == set(past["user_id"]) - buyers
        for user_id, row in rows.iterrows():
            is_own = past["user_id"] == user_id
            assert row["name_sum"] == pytest.approx((past["weight"] * cosines**3)[is_own].sum(), rel=1e-4)
            expected = affinities[is_own].sum() / (affinities.sum() or math.inf) * past["weight"].sum()
            assert row["buyers_affinity"] == pytest.approx(expected, rel=1e-4)
            assert row["purchases_90"] == pytest.approx(past["weight"][is_own].sum(), rel=1e-4)
    assert actual.xs("p40", level="product_id")["buyers_affinity"].max() > 0


def test_features_ignore_events_after_cutoff(trained):
    events = create_events()
    is_later = events["occurred_at"] >= START + pd.Timedelta(days=DAY_COUNT - 28)
    replay = create_replay(pd.concat([events[~is_later], events[is_later].assign(user_id="u1", price=99.0)]))
    builder.build_features(replay.project, [(False, None, None)])
    pd.testing.assert_frame_equal(fetch_features(replay, 1), fetch_features(trained[0], 1))


def test_backtest_beats_baseline_and_is_calibrated(trained):
    metrics = {row["kind"]: row for row in trained[1].context["metrics"]}
    assert metrics["new"]["recall"] > 1.5 * metrics["new"]["baseline_recall"]
    assert 0.5 < metrics["slow"]["expected_buyers"] / metrics["slow"]["buyers"] < 2


def test_audience_of_unsold_product_follows_its_name_and_the_rules(trained):
    events = create_events()
    recipe = {"opted_out_users": "u1", "control_share": 0.2, "blocked_products": "p62"}
    replay = create_replay(events, recipe, excluded_pairs=[{"user_id": "u5", "product_id": "p61"}])
    keys, problems = builder.find_products(replay, ["p61", "p1", "p62", "p99"])
    assert "blocked" in problems[0] and "neither" in problems[1]
    builder.write_audiences(replay.project, trained[1], keys, 100)
    audiences = dict(list(replay.fetch_frame("from audiences order by rank").groupby("product_id")))
    sql = "select user_id from experiment_groups where not is_control"
    allowed = {user_id for (user_id,) in replay.build("experiment_groups").fetch_rows(sql)}
    assert 50 < len(allowed) < 75 and "u1" not in allowed
    assert set(audiences["p61"]["user_id"]) == allowed - {"u5"}
    assert set(audiences["p1"]["user_id"]) == allowed - set(events.query("product_id == 'p1'")["user_id"])
    top = audiences["p61"].head(10)
    assert {int(user_id[1:]) % 4 for user_id in top["user_id"]} == {1}
    assert top["reason"].str.startswith("Bought a similar product, blue whale").all()


def test_recipe_audiences_report_short_history():
    replay = create_replay(create_events().head(15))
    assert not builder.write_recipe_audiences(replay.project, ["p1"], 5)


def test_command_trains_once_and_equals_published_audience(period_shop, tmp_path, capsys):
    shop = copy_workspace(period_shop, tmp_path / "copy")
    assert not (shop.directory / "published" / "audiences.parquet").exists()
    arguments = ["audience", "p32", "p0", "--size", "5", "--csv", "--out", str(shop.directory)]
    assert main(arguments) == 0
    first = capsys.readouterr()
    assert main(arguments) == 0
    second = capsys.readouterr()
    assert first.out == second.out and "Training" in first.err and "Training" not in second.err
    assert '"p0" has no audience' in second.err
    with pytest.raises(BasketryError, match='"p0" has no audience'):
        shop.get_audience("p0")

    with (shop.directory / "basketry.yml").open("a") as recipe:
        recipe.write("audience_products: [p32, p0]\naudience_size: 5\n")
    shop.score()
    published = pd.read_parquet(shop.directory / "published" / "audiences.parquet")
    pd.testing.assert_frame_equal(published, pd.read_csv(io.StringIO(first.out)), check_dtype=False)
    assert published["rank"].tolist() == [1, 2, 3, 4, 5]
    assert "to expect from each audience" in shop.report().read_text()
