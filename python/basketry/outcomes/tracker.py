"""The part of a run that reads the earlier runs. What it adds to them is staged until the run is committed."""

from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from basketry.outcomes.baselines import write_baseline_lists
from basketry.outcomes.experiment import update_experiment
from basketry.outcomes.monitoring import compare_with_previous_run
from basketry.outcomes.scoring import Period, get_period, score_run
from basketry.outcomes.tables import find_experiment_results, format_calibration_query, format_outcomes_query
from basketry.publish import layout
from basketry.publish.files import set_permissions, sync_paths
from basketry.publish.run import Run
from basketry.publish.staging import StagingArea
from basketry.recipe import Retrain
from basketry.verdicts import describe_experiment
from basketry.warehouse import Warehouse, format_parquet_scan, quote_list


class HistoryTracker:
    def __init__(self, warehouse: Warehouse, staging: StagingArea) -> None:
        self._warehouse, self._staging = warehouse, staging
        # The staged file for each path in an earlier run.
        self._staged: dict[Path, Path] = {}
        self._has_outcomes = False
        # Additions to the new run's record, and lines for its summary.
        self.record: dict[str, Any] = {}
        self.messages: list[str] = []

    @cached_property
    def _runs(self) -> list[Run]:
        return self._staging.history.list_runs()

    def update(self, features: Sequence[str]) -> None:
        """Fill the tables of the source run_history. The new lists are staged."""
        directory, current = self._staging.run_directory, self._staging.history.get_current_run()
        previous = current if current and current.is_published else None
        with closing(self._warehouse.open_cursor()) as cursor:
            settings = cursor.fetch_record("settings")
            self.update_outcomes()
            # The task forecast alone publishes no lists.
            if has_lists := (directory / layout.LISTS).exists():
                write_baseline_lists(cursor, directory / layout.BASELINE_LISTS)
            monitoring = self.record["monitoring"] = compare_with_previous_run(cursor, directory, previous, features)
            results = []
            if has_lists and settings["control_share"]:
                results = update_experiment(cursor, settings, previous, self._runs, directory / layout.ASSIGNMENTS)
                self.record["experiment_results"] = results
            tables = {"monitoring": monitoring, "experiment_results": results or find_experiment_results(self._runs)}
            for table, rows in tables.items():
                cursor.delete_rows(table)
                if rows:
                    cursor.append_rows(table, {name: [row[name] for row in rows] for name in rows[0]})
        self.messages += [_describe_change(row) for row in monitoring if row["is_unusual"]]
        self.messages += [describe_experiment(results)] if results else []

    def commit(self) -> None:
        """Each file moves atomically, and the next run recomputes any that a kill leaves out."""
        for target, path in self._staged.items():
            set_permissions(path, None, [target.with_name(layout.RECORD)])
            sync_paths([path])
            path.replace(target)
            if target.name == layout.OUTCOMES:
                target.with_name(layout.PROVISIONAL_OUTCOMES).unlink(missing_ok=True)
        sync_paths({target.parent for target in self._staged})

    def find_retraining_reason(self, limits: Retrain, training: dict[str, Any]) -> str | None:
        """Why the rankers of `training` must be replaced, if the recipe says so. Today's orders are built."""
        if limits == Retrain():
            return None
        runs = [run for run in self._runs if run.record.get("training_id") == training["training_id"]]
        with closing(self._warehouse.open_cursor()) as cursor:
            if limits.after_days:
                ages = [(datetime.now(UTC) - datetime.fromisoformat(training["trained_at"])).days]
                as_of, trained_as_of = cursor.fetch_record("settings")["as_of"], runs and runs[-1].settings.get("as_of")
                if as_of and trained_as_of:
                    ages.append((as_of - date.fromisoformat(trained_as_of)).days)
                if max(ages) >= limits.after_days:
                    return f"the rankers are {max(ages)} days old, and retrain.after_days is {limits.after_days}"
            if not limits.below_backtest or not runs:
                return None
            self.update_outcomes()
            leaderboard = self._staging.paths.rankers / "evidence" / "leaderboard.parquet"
            if not leaderboard.exists():
                return None
            for task, name, metric, starts_on, value, low in cursor.fetch_rows(f"""
                select task, list, metric, starts_on, value, test_low
                from outcomes
                inner join (from {format_parquet_scan(leaderboard)} where is_published) using (task, list, metric, k)
                semi join (from lists where list_number = 1) using (task, list)
                where run_id in (select unnest({quote_list(run.run_id for run in runs)}))
                    and experiment_group is distinct from 'control'
                qualify run_id = max(run_id) over () and value < test_low
            """):
                return (
                    f"the {metric} of {task}'s list {name} was {value:.4f} in the period from {starts_on}, "
                    f"below the backtest's lower bound of {low:.4f}"
                )
        return None

    def update_outcomes(self) -> None:
        """Score the runs whose periods have ended, once in a command, and fill the two tables of outcomes."""
        if not self._has_outcomes:
            with closing(self._warehouse.open_cursor()) as cursor:
                self._score_runs(cursor)
            self._has_outcomes = True

    def _score_runs(self, cursor: Warehouse) -> None:
        awaiting = [
            (run, period)
            for run in self._runs
            if (period := get_period(run))
            and (run.directory / layout.LISTS).exists()
            and not (run.directory / layout.OUTCOMES).exists()
        ]
        if awaiting and "user_assignments" in cursor.list_tables():
            as_of, first_day, last_day = cursor.fetch_rows(
                "select (select as_of from settings), min(occurred_at)::date, max(occurred_at)::date from events"
            )[0]
            for run, period in awaiting:
                if last_day and first_day < period.starts_on and period.ends_on < as_of and period.ends_on <= last_day:
                    self._stage_outcomes(cursor, run, period, is_final=period.ends_on < last_day)
        for table, sql in {
            "outcomes": format_outcomes_query(self._runs, self._staged),
            "outcome_calibration": format_calibration_query(self._runs, self._staged),
        }.items():
            cursor.delete_rows(table)
            if sql:
                cursor.execute(f"insert into {table} by name {sql}")

    def _stage_outcomes(self, cursor: Warehouse, run: Run, period: Period, is_final: bool) -> None:
        """Provisional outcomes are scored again only if the period's purchases have changed."""
        directory = self._staging.paths.scratch / "outcomes" / run.run_id
        directory.mkdir(parents=True)
        name = layout.OUTCOMES if is_final else layout.PROVISIONAL_OUTCOMES
        first_day, last_day = period.day_numbers
        count = cursor.fetch_scalar(f"select count(*) from purchases where day between {first_day} and {last_day}")
        provisional = run.directory / layout.PROVISIONAL_OUTCOMES
        if provisional.exists() and cursor.fetch_scalar(
            f"select max(purchase_count) = {count} from {format_parquet_scan(provisional)}"
        ):
            provisional.copy(directory / name)
        elif score_run(cursor, run, period, count, directory / name, directory / layout.OUTCOME_CALIBRATION):
            self.messages.append(f"Scored the lists of run {run.run_id} against later orders: `basketry outcomes`.")
        # The calibration moves first, since the outcomes mark the run as scored.
        for path in sorted(directory.iterdir(), key=lambda path: path.name == name):
            self._staged[run.directory / path.name] = path


def _describe_change(row: dict[str, Any]) -> str:
    subject = f" of {row['subject']}" if row["subject"] else ""
    previous = "" if row["previous_value"] is None else f", after {row['previous_value']:,.7g}"
    return f"Unusual change from the last run: {row['measure']}{subject} is {row['value']:,.7g}{previous}."
