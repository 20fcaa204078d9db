"""What the commands that read several runs print."""

from collections.abc import Sequence
from typing import Any

from basketry.errors import UsageError
from basketry.failures import convert_errors
from basketry.outcomes.tables import find_experiment_results, format_outcomes_query
from basketry.output import print_line, print_notice, print_rows
from basketry.verdicts import describe_experiment
from basketry.workspace import Workspace

_SHOWN_RUN_COUNT = 10


def print_outcomes(workspace: Workspace, as_csv: bool) -> None:
    """As CSV every row, and otherwise the headline metrics of the newest runs beside their backtest."""
    from basketry.outcomes.scoring import get_period

    with workspace.open_warehouse(attach=False) as connection:
        workspace.reader.get_published_run()
        runs = workspace.reader.history.list_runs()
        sql = format_outcomes_query(runs)
        header, records = list(connection.get_column_types(f"({sql})")), connection.fetch_records(sql)
    scored_ids = list(dict.fromkeys(row["run_id"] for row in records))
    backtests = {
        (run.run_id, row["task"], row["list"], row["metric"], row["k"]): row["test"]
        for run in runs
        for row in run.record.get("leaderboard", ())
    }
    headline_keys = {key[1:] for key in backtests}
    shown = [
        {name: row[name] for name in ("run_id", "starts_on", "ends_on", "task", "list")}
        | {"group": row["experiment_group"], "metric": _format_metric(row), "value": row["value"]}
        | {"baseline": row["baseline_value"], "backtest": backtests.get((row["run_id"], *key))}
        | {"users": row["queries"], "status": "final" if row["is_final"] else "provisional"}
        for row in records
        if row["run_id"] in scored_ids[:_SHOWN_RUN_COUNT]
        if (key := (row["task"], row["list"], row["metric"], row["k"])) in headline_keys
        or row["metric"] == "calibration_error"
        or not headline_keys
    ]
    if as_csv:
        print_rows(header, (list(row.values()) for row in records), as_csv=True)
    elif shown:
        _print_records(shown)
        print_notice(f"These are the headline metrics of the last {_SHOWN_RUN_COUNT} runs at most. --csv prints all.")
    periods = {run.run_id: period for run in runs if (period := get_period(run))}
    if not periods:
        print_notice("Only the lists of next_period and next_basket on dated orders have outcomes.")
    elif not records:
        ends_on = min(period.ends_on for period in periods.values())
        print_notice(f"No outcomes yet. The first period needs `basketry refresh` with orders up to {ends_on}.")


def print_experiment(workspace: Workspace, as_csv: bool) -> None:
    with convert_errors(workspace.directory):
        results = find_experiment_results(workspace.reader.history.list_runs())
    if not results:
        raise UsageError(
            "No experiment has results. Set control_share in the recipe, publish a run, and refresh with later orders."
        )
    if as_csv:
        print_rows(list(results[0]), (list(row.values()) for row in results), as_csv=True)
        return
    _print_records([dict(list(row.items())[:8]) for row in results])
    row = results[0]
    print(f"\n{row['treated_users']:,} treated and {row['control_users']:,} control users.")
    print_line(describe_experiment(results))


def print_comparison(workspace: Workspace) -> None:
    """The newest run against the current one, or why they can't be compared."""
    from basketry.outcomes.comparison import compare_runs

    print()
    with workspace.open_warehouse(attach=False) as connection:
        try:
            rows = compare_runs(connection, workspace.reader.history, None)
        except UsageError as error:
            print_line(f"No paired difference from the current run. {error}")
            return
    print("Paired difference from the current run, on the test periods that both have:")
    _print_records(
        [
            {"task": row["task"], "list": row["list"], "metric": _format_metric(row), "this run": row["value"]}
            | {"current": row["current_value"], "difference": f"{row['difference']:+.4f}"}
            | {"95% interval": f"{row['difference_low']:+.4f} to {row['difference_high']:+.4f}"}
            | {name: row[name] for name in ("users", "periods", "verdict")}
            for row in rows
        ]
    )


def _format_metric(row: dict[str, Any]) -> str:
    return f"{row['metric']}@{row['k']}" if row["k"] else row["metric"]


def _print_records(records: Sequence[dict[str, Any]]) -> None:
    """Columns without any value are left out."""
    names = [name for name in records[0] if any(row[name] is not None for row in records)]
    print_rows(names, ([row[name] for name in names] for row in records))
