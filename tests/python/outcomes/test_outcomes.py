"""The seed shop's run, with stored runs for the eight weeks before it and each night after, then one real refresh."""

import json
from contextlib import closing, contextmanager
from datetime import date, timedelta
from hashlib import md5

import numpy as np
import pandas as pd
import pytest

from basketry.cli import main
from basketry.outcomes.monitoring import compute_drifts
from basketry.outcomes.tracker import HistoryTracker
from basketry.publish.staging import open_transaction
from basketry.recipe import Retrain
from basketry.warehouse import Warehouse
from benchmarks.replay import compute_reference_outcomes, index_outcomes
from shops import copy_workspace, read_seed_events

FIRST_AS_OF = date(2024, 7, 1)
WEEKLY_DAYS = [FIRST_AS_OF - timedelta(weeks=count) for count in range(8, 0, -1)]
# The orders end on 8 July: the first period ends on that day, and the second has not ended.
PROVISIONAL_DAY, UNFINISHED_DAY = date(2024, 7, 2), date(2024, 7, 3)
BASKET_DAY, CONTROL_DAY = date(2024, 6, 20), date(2024, 6, 21)


def is_in_control_group(user_id, salt):
    return int(md5(f"{salt}:{user_id}".encode()).hexdigest()[:7], 16) < 0.3 * 16**7


def read_published(directory, name="recommendations"):
    return pd.read_parquet(directory / "published" / f"{name}.parquet")


def store_run(template, sequence, day, lists, task="next_period", **settings):
    run_id = f"{sequence:04}-{day:%Y%m%d}T000000Z"
    directory = template.directory.with_name(f"{run_id}.0")
    (directory / "published").mkdir(parents=True)
    record = template.record | {"run_id": run_id, "training_id": "other", "recipe": {"task": task}}
    record["settings"] = template.settings | {"as_of": str(day)} | settings
    (directory / "record.json").write_text(json.dumps(record))
    lists.assign(task=task).to_parquet(directory / "published" / "recommendations.parquet")
    return run_id, lists


@pytest.fixture(scope="module")
def replay(period_shop, tmp_path_factory):
    """The workspace, its orders, and each day's run id and lists."""
    directory = tmp_path_factory.mktemp("replay")
    shop = copy_workspace(period_shop, directory / "out")
    first, lists = shop.reader.get_published_run(), read_published(shop.directory)
    runs = {FIRST_AS_OF: (first.run_id, lists)}
    for sequence, day in enumerate([*WEEKLY_DAYS, PROVISIONAL_DAY, UNFINISHED_DAY], 2):
        sample = lists.sample(frac=0.7, random_state=sequence)
        sample["rank"] = sample.groupby(["user_id", "list"]).cumcount() + 1
        runs[day] = store_run(first, sequence, day, sample)
    reorders = lists[lists["list"] == "due"].assign(list="reorder")
    baskets = pd.concat([lists[lists["list"] == "top"], reorders])
    runs[BASKET_DAY] = store_run(first, 20, BASKET_DAY, baskets, "next_basket")
    runs[CONTROL_DAY] = store_run(first, 21, CONTROL_DAY, lists, control_share=0.3)
    # The current run becomes the first of an experiment.
    settings = first.settings | {"control_share": 0.3, "experiment_salt": "july"}
    events = read_seed_events()
    later = events[events["occurred_at"].between("2024-06-17", "2024-06-25")]
    later = later.assign(occurred_at=later["occurred_at"] + timedelta(14), order_id=later["order_id"] + "b")
    events = pd.concat([events, later.assign(session_id=later["session_id"] + "b")])
    events.to_parquet(directory / "events.parquet")
    with (shop.directory / "basketry.yml").open("a") as recipe:
        recipe.write("control_share: 0.3\nexperiment_salt: july\nhistory: {max_runs: 30}\n")
    (first.directory / "record.json").write_text(json.dumps(first.record | {"settings": settings}))
    assigned = pd.DataFrame({"user_id": sorted(set(lists["user_id"]))[5:], "assigned_on": FIRST_AS_OF})
    assigned.to_parquet(first.directory / "published" / "experiment_groups.parquet")
    shop.run(directory / "events.parquet", train=False)
    return shop, events[(events["event_type"] == "order") & (events["quantity"] > 0)].dropna(subset="user_id"), runs


@contextmanager
def open_tracker(shop):
    """A tracker on a copy of the warehouse."""
    with open_transaction(shop.directory) as staging:
        path = (shop.directory / "warehouse.duckdb").copy(staging.paths.warehouse)
        with closing(Warehouse.open_writable(path)) as warehouse:
            yield HistoryTracker(warehouse, staging), warehouse, staging


def get_run_outcomes(shop, run_id):
    outcomes = shop.get_outcomes()
    return outcomes[outcomes["run_id"] == run_id]


def assert_equals_reference(rows, expected, column="value"):
    actual = index_outcomes(rows, column)
    assert expected
    assert {key: actual[key] for key in expected} == pytest.approx(expected, abs=1e-6)


def test_outcomes_of_eight_weeks_equal_reference(replay):
    shop, orders, runs = replay
    outcomes = shop.get_outcomes()
    for day in WEEKLY_DAYS:
        run_id, lists = runs[day]
        rows = outcomes[outcomes["run_id"] == run_id]
        assert rows["is_final"].all() and not rows.duplicated(["list", "metric", "k"]).any()
        assert_equals_reference(rows, compute_reference_outcomes(lists, orders, day))
    assert len(shop.query("from outcomes")) == len(outcomes)


def test_outcomes_of_unfinished_period_are_never_final(replay):
    shop, _, runs = replay
    is_final = shop.get_outcomes().groupby("run_id")["is_final"].max()
    assert not is_final[runs[PROVISIONAL_DAY][0]]
    assert runs[UNFINISHED_DAY][0] not in is_final


@pytest.mark.parametrize(("day", "salt"), [(CONTROL_DAY, "control"), (FIRST_AS_OF, "july")])
def test_outcomes_separate_control_group(replay, day, salt):
    shop, orders, runs = replay
    (run_id, lists), outcomes = runs[day], shop.get_outcomes()
    is_control = lists["user_id"].map(lambda user_id: is_in_control_group(user_id, salt))
    for group, entries in {
        "treated": lists[~is_control],
        "control": lists[is_control].drop(columns="probability"),
    }.items():
        rows = outcomes[(outcomes["run_id"] == run_id) & (outcomes["experiment_group"] == group)]
        assert_equals_reference(rows, compute_reference_outcomes(entries, orders, day))


def test_baselines_are_those_of_the_day_of_publication(replay, period_shop):
    shop, orders, runs = replay
    run_id, lists = runs[FIRST_AS_OF]
    baselines = pd.read_parquet(shop.reader.history.list_runs()[-1].directory / "baseline_lists.parquet")
    expected = period_shop.query("""
        select user_id, max(decayed_frequency) as frequency from user_product_features
        where product_key in (select product_key from main_internal.product_ranks where snapshot_id = 0)
            and (query_id, product_key) not in (select (query_id, product_key) from main_internal.user_exclusions)
        group by user_id
    """)
    features = period_shop.query("select user_id, product_id, decayed_frequency from user_product_features")
    firsts = baselines.query("list == 'buy_again' and rank == 1").merge(features).merge(expected)
    assert len(firsts) > 200 and np.allclose(firsts["decayed_frequency"], firsts["frequency"])
    assert (baselines["list"] == "due").sum() == (lists["list"] == "due").sum()
    treated = baselines[~baselines["user_id"].map(lambda user_id: is_in_control_group(user_id, "july"))]
    rows = get_run_outcomes(shop, run_id).query("experiment_group == 'treated'")
    assert_equals_reference(rows, compute_reference_outcomes(treated, orders, FIRST_AS_OF), "baseline_value")


def test_next_basket_outcomes_count_first_order_alone(replay):
    shop, orders, runs = replay
    (run_id, lists), start = runs[BASKET_DAY], pd.Timestamp(BASKET_DAY)
    later = orders[orders["occurred_at"].between(start, start + timedelta(7))].sort_values("occurred_at")
    first_orders = later[later["order_id"] == later.groupby("user_id")["order_id"].transform("first")]
    assert len(first_orders) < len(later)
    expected = compute_reference_outcomes(lists[lists["list"] == "top"], first_orders, BASKET_DAY)
    rows = get_run_outcomes(shop, run_id)
    assert_equals_reference(rows, {key: value for key, value in expected.items() if key[0] == "top"})
    assert 0 < index_outcomes(rows)["reorder", "f1", None] < 1


def test_assignment_is_published_and_applied_to_lists_and_requests(replay):
    shop, _, _ = replay
    groups, lists = read_published(shop.directory, "experiment_groups"), read_published(shop.directory)
    assert list(groups["is_control"]) == [is_in_control_group(user_id, "july") for user_id in groups["user_id"]]
    assert groups["assigned_on"].value_counts().to_dict() == {FIRST_AS_OF: 215, date(2024, 7, 9): 5}
    has_probability = lists[lists["list"] == "top"].groupby("user_id")["probability"].count() > 0
    assert has_probability.to_dict() == dict(zip(groups["user_id"], ~groups["is_control"], strict=True))
    for user_id in groups["user_id"][:12]:
        expected = lists.query("user_id == @user_id and list == 'top'").sort_values("rank")["product_id"][:10]
        assert list(shop.recommend(user_id, list_name="top", size=10)["product_id"]) == list(expected)


def test_experiment_results_equal_reference_totals(replay):
    shop, orders, _ = replay
    groups = read_published(shop.directory, "experiment_groups").query("assigned_on == @FIRST_AS_OF")
    later = orders[orders["occurred_at"] >= str(FIRST_AS_OF)]
    by_user = later.assign(revenue=later["quantity"] * later["price"]).groupby("user_id")
    totals = by_user.agg(revenue=("revenue", "sum"), orders=("order_id", "nunique")).assign(purchase_rate=1)
    means = totals.reindex(groups["user_id"], fill_value=0).groupby(groups["is_control"].to_numpy()).mean()
    results = shop.get_experiment_results().set_index("metric")
    assert results["treated_mean"].to_dict() == pytest.approx(means.loc[False].to_dict())
    assert results["control_mean"].to_dict() == pytest.approx(means.loc[True].to_dict())
    assert set(results["verdict"]) == {"undecided"} and results["variance_reduction"]["revenue"] > 0.1


def test_monitoring_compares_with_previous_run(replay):
    shop, _, runs = replay
    monitoring = shop.query("from monitoring").set_index("measure")
    assert monitoring["value"]["events"] > monitoring["previous_value"]["events"] == len(read_seed_events())
    old, new = (lists.query("list == 'top'") for lists in (runs[FIRST_AS_OF][1], read_published(shop.directory)))
    kept_count = len(new.merge(old, on=["user_id", "product_id"]))
    assert monitoring["value"]["turnover"] == pytest.approx(1 - kept_count / len(new), abs=1e-6)
    assert len(monitoring["value"]["feature_drift"]) == 5


def test_drift_measures_shift_and_null_share():
    previous = {"price": [1, 0.5, 0], "week": [3, 0, 0], "age": [4, 0.5, 0.1], "removed": [0, 1, 0]}
    profile = {"price": [5, 0.5, 0], "week": [4, 0, 0], "age": [4, 0.5, 0.9]}
    assert compute_drifts(profile, previous) == pytest.approx({"price": 8, "week": 0, "age": 0.8})


def test_commands_and_report_show_dated_outcomes(replay, capsys):
    shop, _, runs = replay
    for arguments in (["outcomes"], ["outcomes", "--csv"], ["experiment"]):
        assert main([*arguments, "--out", str(shop.directory)]) == 0
    output = capsys.readouterr().out
    assert f"{runs[PROVISIONAL_DAY][0]}  2024-07-02  2024-07-08" in output and "provisional" in output
    assert "run_id,task,list,metric,k,value,queries," in output
    assert "Experiment from 2024-07-01 to 2024-07-08: no clear difference" in output
    report = (shop.directory / "published" / "report.html").read_text()
    for text in ("A/B test: no clear difference", "Orders from 1 Jul 2024 to 8 Jul 2024", "published periods"):
        assert text in report


def test_outcomes_without_history_are_empty(period_shop, capsys):
    assert period_shop.get_outcomes().empty and period_shop.query("from outcomes").empty
    assert not (period_shop.directory / "published" / "experiment_groups.parquet").exists()
    assert main(["outcomes", "--out", str(period_shop.directory)]) == 0
    assert "orders up to 2024-07-07" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("limits", "test_low", "expected"),
    [
        ({"after_days": 8}, 0, "8 days old"),
        ({"after_days": 9, "below_backtest": True}, 0, None),
        ({"below_backtest": True}, 1, "below the backtest's lower bound"),
    ],
)
def test_retraining_reason_follows_recipe(replay, limits, test_low, expected):
    shop, _, _ = replay
    training = shop.reader.get_published_run().record | {"trained_at": pd.Timestamp.now("UTC").isoformat()}
    with open_tracker(shop) as (tracker, _, staging):
        (staging.paths.rankers / "evidence").mkdir()
        shop.leaderboard().assign(test_low=test_low).to_parquet(staging.paths.rankers / "evidence/leaderboard.parquet")
        reason = tracker.find_retraining_reason(Retrain(**limits), training)
    assert reason is None if expected is None else expected in reason


@pytest.mark.parametrize("has_late_orders", [False, True])
def test_provisional_outcomes_become_final_after_a_later_event(replay, tmp_path, has_late_orders):
    shop, run_id = copy_workspace(replay[0], tmp_path / "out"), replay[2][PROVISIONAL_DAY][0]
    before = get_run_outcomes(shop, run_id)
    with open_tracker(shop) as (tracker, warehouse, _):
        warehouse.execute("insert into events (product_id, occurred_at) values ('p01', '2024-07-09')")
        if has_late_orders:
            warehouse.execute("""
                insert into main_internal.purchases
                select * replace (date '2024-07-08' - date '1970-01-01' as day)
                from main_internal.purchases where user_key < 9
            """)
        tracker.update_outcomes()
        assert not get_run_outcomes(shop, run_id)["is_final"].any()
        tracker.commit()
    after = get_run_outcomes(shop, run_id)
    assert len(after) and after["is_final"].all()
    assert (list(after["value"]) != list(before["value"])) == has_late_orders
