"""What each command does and prints."""

from argparse import Namespace
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from basketry.build.empty_tables import describe_empty_tables
from basketry.errors import UsageError
from basketry.experiment import sample_size
from basketry.failures import convert_errors
from basketry.history_commands import print_comparison, print_experiment, print_outcomes
from basketry.output import print_line, print_notice, print_rows
from basketry.publish.layout import PUBLISHED, WAREHOUSE
from basketry.publish.reader import RUN_COLUMNS, RUN_METRIC_COLUMNS
from basketry.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

_LOAD_OPTIONS = ("sql", "task", "engine", "products", "users", "live", "promotions", "as_of", "accept_input_drop")
_MAX_SHOWN_ROWS = 100


def run_command(options: Namespace, dbt_arguments: Sequence[str]) -> None:
    if options.command == "sample-size":
        size = sample_size(options.base_rate, options.effect, options.power, options.alpha)
        print(f"{size:,} users in each group")
        return
    workspace = Workspace(options.out)
    match options.command:
        case "run" | "refresh":
            _run_all_stages(workspace, options)
        case "load":
            workspace.load(*options.inputs, **{name: getattr(options, name) for name in _LOAD_OPTIONS})
            print_line(f"The table `events` is in {workspace.directory / WAREHOUSE}")
        case "build":
            workspace.build()
        case "train":
            _print_leaderboard(workspace.train())
        case "evaluate":
            _print_leaderboard(workspace.evaluate(options.ablation))
            if options.ablation:
                _print_query(
                    workspace, "select list, feature_group, loss, loss_low, loss_high from ablation order by 1, 3 desc"
                )
        case "score":
            print_line(workspace.score(options.accept_input_drop))
        case "report":
            print_line(workspace.report())
        case "export":
            path = workspace.export(options.format, options.to, options.table)
            print_line(f"The table {options.table} now holds the rows of {path}" if options.table else path)
        case "query":
            _print_query(workspace, options.sql, options.csv)
        case "audience":
            audience = workspace.get_audience(options.product_ids, size=options.size)
            print_rows(list(audience.columns), audience.itertuples(index=False), options.csv)
        case "runs":
            with convert_errors(workspace.directory):
                rows = workspace.reader.describe_runs()
            if not rows:
                raise UsageError(f"{workspace.directory} has no runs yet. Start with `basketry run`.")
            print_rows((*RUN_COLUMNS, *RUN_METRIC_COLUMNS), rows, options.csv)
        case "outcomes":
            print_outcomes(workspace, options.csv)
        case "experiment":
            print_experiment(workspace, options.csv)
        case "rollback":
            print_line(f"The current run is {workspace.rollback(options.run_id)}. The recipe is unchanged.")
        case "erase":
            row_count = workspace.erase_users(options.user_ids)
            print(f"Removed {row_count:,} rows from the stored runs. Later loads leave these users out.")
            print("The warehouse now holds only the input tables; `basketry refresh` rebuilds the others.")
        case "dbt":
            workspace.dbt(*dbt_arguments)


def _run_all_stages(workspace: Workspace, options: Namespace) -> None:
    train = options.command == "run"
    publish = not (train and options.no_publish)
    arguments = {name: getattr(options, name) for name in _LOAD_OPTIONS}
    _print_leaderboard(workspace.run(*options.inputs, **arguments, train=train, publish=publish))
    if not publish:
        print_comparison(workspace)
    if not train and "train" not in (record := workspace.reader.get_published_run().record)["seconds"]:
        trained_at = str(record.get("trained_at"))
        print(f"These metrics are from the training of {trained_at.partition('T')[0]}, not from today's data.")
    if publish:
        print()
        print_line(f"Published files and report.html: {workspace.directory / PUBLISHED}")
        print_line(f"Every table, for SQL: {workspace.directory / WAREHOUSE}")


def _print_leaderboard(leaderboard: pd.DataFrame) -> None:
    """Each list's published strategy and baselines, and every strategy of the main list."""
    main_lists = ("top", "overall")
    records = _convert_to_records(leaderboard)
    keys = ["task", "list"] if len({row.get("task") for row in records}) > 1 else ["list"]
    rows = [
        (
            *(row[key] for key in keys),
            row["strategy"],
            f"{row['metric']}@{row['k']:.0f}" if row["k"] else row["metric"],
            row["validation"],
            row["test"],
            None if row["test_low"] is None else f"{row['test_low']:.4f} to {row['test_high']:.4f}",
            "published" if row["is_published"] else None,
        )
        for row in sorted(records, key=lambda row: (row.get("task") or "", row["list"] not in main_lists))
        if row["is_published"] or row["is_baseline"] or row["list"] in main_lists
    ]
    print()
    if rows:
        print_rows((*keys, "strategy", "metric", "validation", "test", "95% interval", ""), rows)
    else:
        print("The history is too short for a backtest, so there is no leaderboard.")


def _print_query(workspace: Workspace, sql: str, as_csv: bool = False) -> None:
    with workspace.open_warehouse() as warehouse:
        run = workspace.reader.history.get_current_run()
        if run and run.is_published and (mismatch := workspace.reader.get_warehouse_mismatch(warehouse, run)):
            print_notice(mismatch)
        result = warehouse.connection.execute(sql)
        if result is None or result.description is None:
            raise UsageError("That SQL holds no statement.")
        header = [column[0] for column in result.description]
        rows = result.fetchmany(_MAX_SHOWN_ROWS + 1)
        for message in () if rows else describe_empty_tables(warehouse, sql):
            print_notice(message)
        if as_csv:
            later_rows = chain.from_iterable(iter(lambda: result.fetchmany(10_000), [])) if rows else ()
            print_rows(header, chain(rows, later_rows), as_csv=True)
            return
    print_rows(header, rows[:_MAX_SHOWN_ROWS])
    if len(rows) > _MAX_SHOWN_ROWS:
        print_notice(f"Only the first {_MAX_SHOWN_ROWS} rows are shown. Add --csv for all of them.")


def _convert_to_records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """Rows with None for every kind of missing value."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
