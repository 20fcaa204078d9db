"""The task forecast: its SQL against plain Python, its baseline against a simulation, and whole runs."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from basketry import BasketryError, Workspace
from basketry.forecast import bg_nbd
from basketry.forecast.stages import check_history
from replay import Replay
from shops import copy_workspace, write_recipe

START = pd.Timestamp("2024-01-01")
DAY_COUNT = 200
RECIPE = {"task": "forecast", "forecast_days": 60, "as_of": (START + pd.Timedelta(days=DAY_COUNT)).date()}


def simulate_order_days(user_count, day_count):
    """Each user's order times under BG/NBD with r=1, alpha=20, a=1 and b=6. The first is 0."""
    random = np.random.default_rng(0)
    for rate, dropout in zip(random.gamma(1, 1 / 20, user_count), random.beta(1, 6, user_count), strict=True):
        times = np.cumsum([0, *random.exponential(1 / rate, min(random.geometric(dropout), 500))])
        yield times[times < day_count]


def create_events(user_count):
    random = np.random.default_rng(1)
    rows = [
        (f"u{user}", f"p{line}", START + pd.Timedelta(days=time + user % 90), 1 + line, 1 + user % 7 + random.random())
        for user, times in enumerate(simulate_order_days(user_count, DAY_COUNT))
        for time in times
        for line in range(1 + user % 2)
        if time + user % 90 < DAY_COUNT
    ]
    events = pd.DataFrame(rows, columns=["user_id", "product_id", "occurred_at", "quantity", "price"])
    return events.assign(occurred_at=events["occurred_at"].dt.floor("s"), event_type="order")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    directory = tmp_path_factory.mktemp("forecast")
    create_events(400).to_parquet(directory / "events.parquet")
    workspace = Workspace(directory / "out", quiet=True)
    write_recipe(workspace, forecast_days=60, opted_out_users=["u3"], control_share=0.2)
    workspace.run(directory / "events.parquet", task="forecast")
    return workspace


def test_bg_nbd_matches_simulated_future():
    histories = list(simulate_order_days(6000, 260))
    count = np.array([(times < 200).sum() - 1.0 for times in histories])
    history = (count, np.array([times[times < 200].max() for times in histories]), np.full(len(count), 200.0))
    probability, expected_count = bg_nbd.predict_orders(bg_nbd.fit_orders(*history), *history, 60)
    actual_count = np.array([(times >= 200).sum() for times in histories])
    for group in (count < 3, count >= 3):
        assert probability[group].mean() == pytest.approx((actual_count[group] > 0).mean(), abs=0.025)
        assert expected_count[group].mean() == pytest.approx(actual_count[group].mean(), rel=0.1)


def test_gamma_gamma_shrinks_towards_true_values():
    random = np.random.default_rng(0)
    count, rate = random.integers(1, 6, 3000).astype(float), random.gamma(8, 1 / 60, 3000)
    total = random.gamma(2 * count, 1 / rate)
    predicted = bg_nbd.predict_order_values(count, total)
    assert predicted.mean() == pytest.approx((2 / rate).mean(), rel=0.03)
    assert np.abs(predicted - 2 / rate).mean() < 0.8 * np.abs(total / count - 2 / rate).mean()


def test_features_and_labels_match_reference():
    events = create_events(25)
    replay = Replay.create(RECIPE, events=events).build("forecast_features", "forecast_labels")
    actual = replay.fetch_frame("""
        from forecast_features natural join user_index natural join forecast_windows
        left join forecast_labels using (window_id, user_key) where fold = 'test'
    """).set_index("visitor_id")
    events = events.assign(
        days_ago=140 - (events["occurred_at"] - START).dt.days, spend=events.eval("quantity * price")
    )
    days = events[events["days_ago"] > 0].groupby(["user_id", "days_ago"])["spend"].sum()
    users = {user_id: rows.droplevel(0).to_dict() for user_id, rows in days.groupby("user_id")}
    gap_days = (sum(map(max, users.values())) + 1) / (len(days) - len(users) + 1)
    assert set(actual.index) == set(users)
    for user_id, spends in users.items():
        weights, first = {age: 0.5 ** (age / 180) for age in spends}, max(spends)
        rate = (sum(weights.values()) - weights[first] + 1) / ((1 - weights[first]) * 180 / math.log(2) + gap_days)
        value = (sum(spends[age] * weights[age] for age in spends) + 0.3 * days.mean()) / (sum(weights.values()) + 0.3)
        later_spend = events["spend"][(events["user_id"] == user_id) & (events["days_ago"] <= 0)].sum()
        row = actual.loc[user_id, ["orders_at_rate", "spend_rate", "missed_orders", "spend"]].astype(float).fillna(0)
        assert row.tolist() == pytest.approx([rate * 60, rate * value, rate * min(spends), later_spend], rel=1e-4)


def test_backtest_inputs_ignore_events_after_cutoff():
    events = create_events(25)
    is_later = events["occurred_at"] >= START + pd.Timedelta(days=140)
    changed = pd.concat([events[~is_later], events[is_later].iloc[::2].assign(price=999.0, user_id="u1")])
    sql = """
        select visitor_id, forecast_features.* exclude (user_key), case when fold = 'train' then spend end, segment
        from forecast_features natural join user_index natural join forecast_windows
        left join forecast_labels using (window_id, user_key) left join forecast_segments using (window_id, user_key)
        where fit = 'backtest' order by all
    """
    models = ("forecast_features", "forecast_labels", "forecast_segments")
    first, second = (Replay.create(RECIPE, events=rows).build(*models).fetch_rows(sql) for rows in (events, changed))
    assert len(first) > 100
    assert first == second


def test_segments_follow_value_and_silence():
    order_days = {"new": [190], "one_time": [0], "valuable_lapsing": [10, 20], "valuable_active": [100, 150]}
    order_days |= {"lapsing": [100, 120], "active": [180, 181], **{f"active {n}": [100, 150] for n in range(4)}}
    rows = [
        (name, "p", START + pd.Timedelta(days=day), "order", 100 if "valuable" in name else 1)
        for name, days in order_days.items()
        for day in days
    ]
    events = pd.DataFrame(rows, columns=["user_id", "product_id", "occurred_at", "event_type", "quantity"])
    replay = Replay.create(RECIPE, events=events).build("forecast_segments")
    sql = "select visitor_id, segment from forecast_segments natural join user_index where window_id = 0"
    assert dict(replay.fetch_rows(sql)) == {name: name.split()[0] for name in order_days}


@pytest.mark.parametrize(
    ("changes", "message"), [({}, "Set forecast_days to at most 200"), ({"user_id": None}, "with a user id")]
)
def test_check_history_names_the_cause(changes, message):
    replay = Replay.create(RECIPE | {"forecast_days": 201}, events=create_events(5).assign(**changes))
    with pytest.raises(BasketryError, match=message):
        check_history(replay.build("forecast_windows"))


def test_run_alone_publishes_forecasts_without_ranking_models(shop):
    forecasts = shop.get_forecasts()
    assert set(forecasts["user_id"]) == {f"u{user}" for user in range(400)} - {"u3"}
    assert forecasts["order_probability"].between(0, 1).all() and (forecasts["expected_spend"] >= 0).all()
    assert 0.1 < forecasts["is_control"].mean() < 0.3
    assert shop.query("from duckdb_tables() where table_name in ('candidates', 'product_stats')").empty
    assert "of 399 known users are expected" in (shop.directory / "published" / "report.html").read_text()
    with pytest.raises(BasketryError, match="has forecasts and no lists"):
        shop.recommend("u1", cart=["p0"])


def test_metrics_match_libraries(shop):
    metrics = shop.query("from forecast_metrics").set_index("strategy")
    for strategy, rows in shop.query("from main_internal.forecast_results").groupby("strategy"):
        expected = [
            roc_auc_score(rows["has_order"], rows["order_probability"]),
            spearmanr(rows["expected_spend"], rows["spend"]).statistic,
            (rows["expected_spend"] - rows["spend"]).abs().mean(),
        ]
        assert metrics.loc[strategy, ["auc", "spearman", "mae"]].tolist() == pytest.approx(expected, rel=1e-5)
    assert metrics["auc"]["ensemble"] > 0.75
    assert metrics["auc"].nunique() == 2


def test_refresh_reuses_forecaster_and_checks_horizon(shop, tmp_path):
    copy = copy_workspace(shop, tmp_path / "copy")
    pd.testing.assert_frame_equal(copy.run(train=False), shop.leaderboard())
    pd.testing.assert_frame_equal(copy.get_forecasts(), shop.get_forecasts())
    recipe = copy.directory / "basketry.yml"
    recipe.write_text(recipe.read_text().replace("forecast_days: 60", "forecast_days: 30"))
    with pytest.raises(BasketryError, match=r"forecast_days 60 \(now 30\)"):
        copy.run(train=False)


def test_run_beside_lists_without_prices_has_no_spend(tmp_path):
    create_events(30).drop(columns="price").to_parquet(tmp_path / "events.parquet")
    workspace = Workspace(tmp_path / "out", quiet=True)
    write_recipe(workspace, training={"train_periods": 1})
    leaderboard = workspace.run(tmp_path / "events.parquet", task=["forecast", "next_period"])
    assert set(leaderboard.query("task == 'forecast'")["list"]) == {"order_probability"}
    forecasts = workspace.get_forecasts()
    assert forecasts["expected_spend"].isna().all() and forecasts["order_probability"].notna().all()
    assert len(workspace.recommend("u1")) > 0
