"""Runs, the atomic switch, rollback, retention and erasure."""

import errno
import itertools
import json
import os
import shutil
from datetime import date, timedelta

import pytest
from fake_shop import FakeEngine, Shop, read_records, read_visible_files

from basketry.cli import main
from basketry.errors import BasketryError, BusyError, RankerMismatchError, UsageError
from basketry.publish.history import RunHistory
from basketry.publish.retention import prune_runs
from basketry.publish.run import format_run_id
from basketry.publish.staging import open_transaction
from basketry.recipe import History

MUTATIONS = ("replace", "rename", "unlink", "symlink", "link", "rmdir")


def publish_files(workspace, number, day=date(2024, 1, 1), limits=None, names=None):
    """Publish a run whose every file holds `number`, and which has one file that no other run has."""
    with open_transaction(workspace) as staging:
        for name in names or ("published/recommendations.parquet", f"rankers/head{number}/model", "serving/array"):
            (path := staging.run_directory / name).parent.mkdir(exist_ok=True)
            path.write_text(str(number))
        record = {"format_version": 1, "run_id": format_run_id(number, "2024-01-01"), "is_published": True}
        record["settings"] = {"as_of": str(day), "horizon_days": 7}
        staging.history.switch_to(staging.finish_run(record, "", []))
        prune_runs(staging.history, limits or History(max_runs=2))


def assert_one_whole_run(workspace):
    history = RunHistory(workspace)
    run, visible = history.get_current_run(), read_visible_files(workspace)
    visible = {name: content for name, content in visible.items() if not name.endswith("basketry-tmp")}
    assert visible == read_visible_files(run.directory) | {"published/mine.txt": b"mine"}
    for retained in history.list_runs():
        assert retained.is_pruned or (retained.directory / "serving/array").read_text() == str(retained.sequence)
    return run.sequence


def roll_back_files(workspace):
    with open_transaction(workspace) as staging:
        staging.history.switch_to(staging.history.list_runs()[1])


@pytest.mark.parametrize("failure", ["kill", "error"])
@pytest.mark.parametrize(("action", "expected"), [(lambda path: publish_files(path, 3), 3), (roll_back_files, 1)])
def test_failure_at_every_file_operation_leaves_one_whole_run(tmp_path, monkeypatch, failure, action, expected):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    for number in (1, 2):
        publish_files(tmp_path / "start", number)
    (tmp_path / "start/published/mine.txt").write_text("mine")
    outcomes = set()
    for failing_index in itertools.count():
        workspace = shutil.copytree(tmp_path / "start", tmp_path / str(failing_index))
        call_count, has_raised = itertools.count(), False

        def wrap(function, call_count=call_count, failing_index=failing_index):
            def fail_or_call(*arguments, **keywords):
                index = next(call_count)
                # After a kill no operation has any effect, not even those of the cleanup handlers.
                if failure == "kill" and index >= failing_index:
                    raise SystemExit
                if index == failing_index:
                    raise OSError(errno.EIO, "I/O error")
                return function(*arguments, **keywords)

            return fail_or_call

        with monkeypatch.context() as patch:
            for name in MUTATIONS:
                patch.setattr(os, name, wrap(getattr(os, name)))
            try:
                action(workspace)
            except OSError, SystemExit:
                has_raised = True
        sequence = assert_one_whole_run(workspace)
        assert has_raised or sequence == expected
        outcomes.add(sequence)
        (workspace / ".basketry/lock").unlink(missing_ok=True)
        with open_transaction(workspace):
            assert assert_one_whole_run(workspace) == sequence
        assert not [path for path in workspace.rglob("*") if path.is_symlink()]
        if next(call_count) <= failing_index:
            break
    assert outcomes == {2, expected}


def test_switch_handles_lists_changing_between_file_and_directory(tmp_path):
    for number, name in enumerate(["published/lists", "published/lists/part-0", "published/lists"], 1):
        publish_files(tmp_path, number, names=[name])
        assert (tmp_path / name).read_text() == str(number)


def test_retention_bounds_disk_and_keeps_lists_awaiting_outcomes(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    for number in range(1, 31):
        publish_files(tmp_path, number, date(2024, 1, 1) + timedelta(days=number))
    history = RunHistory(tmp_path)
    (history.list_runs()[10].directory / "outcomes.parquet").touch()
    prune_runs(history, History(max_runs=2))
    runs = history.list_runs()
    assert [run.sequence for run in runs] == list(range(30, 0, -1))
    assert [run.sequence for run in runs if (run.directory / "serving").exists()] == [30, 29]
    with_lists = {run.sequence for run in runs if (run.directory / "published/recommendations.parquet").exists()}
    assert with_lists == set(range(9, 31)) - {20}
    prune_runs(history, History(max_disk_gb=1e-9))
    assert [run.sequence for run in history.list_runs() if not run.is_pruned] == [30]


def test_disk_stays_bounded_over_100_nightly_runs(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    file_counts = []
    for number in range(1, 101):
        publish_files(tmp_path, number, date(2024, 1, 1) + timedelta(days=number))
        if number in (30, 100):
            names = [path.name for path in tmp_path.rglob("*") if path.is_file()]
            file_counts.append(sum(name in ("recommendations.parquet", "model", "array") for name in names))
    # 22 runs await outcomes, 2 are whole, and the current one is linked into the workspace.
    assert file_counts == [22 + 2 * 2 + 2] * 2


def test_refresh_retrains_for_a_reason(shop, monkeypatch):
    monkeypatch.setattr("basketry.pipeline.HistoryTracker.find_retraining_reason", lambda *_: "the rankers are old")
    shop.run(train=False)
    assert shop.get_trainings() == (2, 2)
    shop.rollback()
    assert shop.get_trainings() == (1, 1)


def test_rollback_restores_lists_rankers_and_answers(shop, tmp_path, capsys):
    first = read_visible_files(shop.directory)
    shop.run()
    assert shop.get_trainings() == (2, 2)
    new, old = (run.directory / "serving/vectors.npy" for run in shop.reader.history.list_runs())
    assert new.samefile(old)
    run_id = shop.rollback()
    assert read_visible_files(shop.directory) == first
    assert (shop.recommend("u1")["reason"][0], shop.leaderboard()["test"][0]) == ("1", 1)
    assert {row["reason"] for row in read_records(shop.export(to=tmp_path / "lists.parquet"))} == {"1"}
    assert main(["runs", "--csv", "--out", str(shop.directory)]) == 0
    assert capsys.readouterr().out.splitlines()[2].startswith(f"{run_id},current,")
    for refused in (shop.report, lambda: shop.export("kaggle"), shop.rollback, lambda: shop.rollback("../x")):
        with pytest.raises(UsageError):
            refused()
    with pytest.raises(RankerMismatchError, match="other rankers"):
        shop.score()
    shop.run(train=False)
    assert shop.get_trainings() == (1, 1)


def test_rollback_refuses_run_that_predates_a_block(shop):
    shop.append_to_recipe("rules: {blocked_products: p68}")
    shop.run(train=False)
    with pytest.raises(UsageError, match='without "p68"'):
        shop.rollback()


def test_staged_commands_publish_rankers_only_with_their_lists(shop):
    shop.load()
    assert len(shop.recommend("u1")) == 3
    shop.build()
    assert shop.train()["test"][0] == 2
    shop.evaluate()
    assert shop.get_trainings() == (1, 1)
    shop.score()
    assert shop.get_trainings() == (2, 2)
    shop.evaluate()
    assert shop.report().exists()
    assert list(shop.list_runs()["status"]) == ["current", "retained"]


def test_staged_commands_on_new_workspace_make_one_run(new_shop):
    new_shop.load(new_shop.write_orders())
    new_shop.build()
    new_shop.train()
    assert (new_shop.directory / "rankers/manifest.json").exists()
    new_shop.score()
    assert (new_shop.get_trainings(), len(new_shop.list_runs())) == ((2, 2), 1)


def test_run_without_publish_changes_no_visible_file(shop):
    paths = [shop.recipe_path, shop.directory / "warehouse.duckdb"]
    before = read_visible_files(shop.directory), [path.read_bytes() for path in paths]
    assert shop.run(task="next_basket", publish=False)["test"][0] == 2
    assert (read_visible_files(shop.directory), [path.read_bytes() for path in paths]) == before
    runs = shop.list_runs()
    assert list(runs["status"]) == ["unpublished", "current"]
    with pytest.raises(UsageError, match="never published"):
        shop.rollback(runs["run_id"][0])


def test_full_disk_and_second_run_change_nothing(shop, monkeypatch):
    before = read_visible_files(shop.directory)
    with open_transaction(shop.directory), pytest.raises(BusyError):
        shop.run()

    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(BasketryError, match="The disk is full"):
        shop.run()
    assert read_visible_files(shop.directory) == before


def test_erase_removes_user_from_runs_warehouse_and_later_loads(shop, monkeypatch):
    shop.execute_as_user("create table notes as select 1 as n")
    shop.run(train=False)
    exported, serving = shop.export(), []
    monkeypatch.setattr("basketry.engine.erase_from_serving", lambda path, user_ids: serving.append(user_ids))
    assert shop.erase_users("u1", "nobody") >= 7
    assert serving == [["u1", "nobody"]] * 2
    user_ids = {row.get("user_id") for path in shop.directory.rglob("*.parquet") for row in read_records(path)}
    assert "u2" in user_ids and "u1" not in user_ids
    assert "u1" not in (shop.directory / "published/report.html").read_text() + exported.read_text()
    assert shop.query("select count(*) from events, notes").iloc[0, 0] == 27
    shop.append_to_recipe("opted_out_users: u2")
    shop.run(train=False)
    assert {row["user_id"] for row in shop.read_lists()} == {f"u{n}" for n in (0, *range(3, 10))}
    assert shop.query("select value from recipe where name = 'opted_out_users'").iloc[0, 0] == "u2"
    with pytest.raises(UsageError, match="opted_out_users"):
        shop.rollback()


def test_workspace_copied_without_history_adopts_its_run(shop, tmp_path):
    copy = Shop(tmp_path / "copy")
    shutil.copytree(shop.directory, copy.directory, ignore=shutil.ignore_patterns(".basketry"))
    copy.run(shop.orders, train=False)
    assert list(copy.list_runs()["status"]) == ["current", "retained"]
    assert json.loads((copy.directory / "published/run.json").read_text())["trained_at"]
    assert FakeEngine.training_count == 1
