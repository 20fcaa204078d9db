"""What happened after publication: the experiment's verdict, outcomes over time, and changes from the last run."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from basketry.publish.report import formatting as fmt
from basketry.publish.report import terms
from basketry.publish.report.components import Axis, Card, Line, LineChart, Table
from basketry.publish.report.data import ReportData, TaskResults
from basketry.publish.report.formatting import Row
from basketry.verdicts import CONCLUSIONS, METRIC_NAMES

TITLE = "Did it work?"
POSITION = 5

_SHOWN_PERIOD_COUNT = 8


def generate_cards(data: ReportData) -> Iterator[Card]:
    if results := data.select_rows("experiment_results"):
        yield _create_experiment_card(sorted(results, key=lambda row: list(METRIC_NAMES).index(row["metric"])))
    for task in data.tasks:
        for card in _generate_outcome_cards(task):
            yield replace(card, key=f"{task.name}-{card.key}", caption=f"{task.title} · {card.caption}")
    if changes := data.select_rows("monitoring", is_unusual=True):
        yield Card(
            "monitoring",
            f"{fmt.format_count(len(changes), 'unusual change')} since the last run",
            "Check that the input is complete and in the same units as before.",
            [Table(["Measure", "Of", "This run", "Last run"], list(map(_format_change, changes)), 2)],
        )


def _format_change(row: Row) -> list[str]:
    values = ("" if row[name] is None else fmt.format_number(row[name]) for name in ("value", "previous_value"))
    return [terms.format_identifier(row["measure"]), row["subject"] or "", *values]


def _describe_days(first: Row, last: Row) -> str:
    return f"orders from {fmt.format_date(first['starts_on'])} to {fmt.format_date(last['ends_on'])}"


def _create_experiment_card(results: list[Row]) -> Card:
    primary, rows = results[0], []
    for row in results:
        names = ("treated_mean", "control_mean", "difference", "difference_low", "difference_high")
        *cells, low, high = ("" if row[name] is None else fmt.format_number(row[name]) for name in names)
        rows.append([fmt.capitalize(METRIC_NAMES[row["metric"]]), *cells, low and f"{low} to {high}"])
    return Card(
        "experiment",
        f"A/B test: {CONCLUSIONS[primary['verdict']]}",
        f"{primary['treated_users']:,} treated and {primary['control_users']:,} control users. The verdict rests on "
        f"{METRIC_NAMES[primary['metric']]}. The intervals allow for a look every day, so you may stop at any time.",
        [Table(["", "Treated", "Control", "Adjusted difference", "95% interval"], rows)],
        caption=fmt.capitalize(_describe_days(primary, primary)),
        is_wide=True,
    )


def _select_periods(task: TaskResults, declared: Row) -> list[Row]:
    """The treated users' headline metric of one list, from the last run of each day, oldest first."""
    keys = {name: declared[name] for name in ("list", "metric", "k")}
    rows = [row for row in task.select_rows("outcomes", "run_id", **keys) if row["experiment_group"] != "control"]
    by_day = {row["starts_on"]: row for row in rows if row["value"] is not None}
    return [by_day[day] for day in sorted(by_day)]


def _format_outcome(label: str, row: Row) -> list[str]:
    baseline = "" if row["baseline_value"] is None else fmt.format_score(row["baseline_value"])
    return [label, fmt.format_score(row["value"]), baseline, f"{row['queries']:,}"]


def _generate_outcome_cards(task: TaskResults) -> Iterator[Card]:
    main = next(iter(task.lists.values()))
    if not (periods := _select_periods(task, main)):
        return
    latest, metric = periods[-1], terms.get_metric_name(main)
    caveat = "" if latest["is_final"] else " The last period is provisional, since its last day may be incomplete."
    title = f"The published {terms.get_list_name(main['list'])} scored {fmt.format_score(latest['value'])} in {metric}"
    if latest["baseline_value"] is not None:
        title += f", against {fmt.format_score(latest['baseline_value'])} for its baseline"
    rows = [
        _format_outcome(f"{name}, {terms.get_metric_name(declared)}", row)
        for name, declared in task.lists.items()
        for row in _select_periods(task, declared)
        if row["run_id"] == latest["run_id"]
    ]
    errors = task.select_rows("outcomes", "value", run_id=latest["run_id"], metric="calibration_error")
    calibration = "".join(f" Probabilities were off by {100 * row['value']:.1f} points on average." for row in errors)
    yield Card(
        "latest_outcomes",
        title,
        f"The lists of run {latest['run_id']}, against what users then bought.{calibration}{caveat}",
        [Table(["List", "Published", "Baseline", "Users"], rows)],
        caption=_describe_days(latest, latest),
    )
    if len(periods) > 1:
        rows = [_format_outcome(fmt.format_date(row["starts_on"]), row) for row in periods[::-1][:_SHOWN_PERIOD_COUNT]]
        yield Card(
            "outcomes_over_time",
            f"{metric} of {terms.get_list_name(main['list'])} over {len(periods)} published periods",
            f"Each point is one run's lists, beside the baseline's lists of the same day.{caveat}",
            [_create_chart(periods, metric), Table(["Period from", "Published", "Baseline", "Users"], rows)],
            caption=_describe_days(periods[0], latest),
        )


def _create_chart(periods: list[Row], metric: str) -> LineChart:
    days = [(row["starts_on"] - date(1970, 1, 1)).days for row in periods]
    published, baseline = (
        [(day, row[column]) for day, row in zip(days, periods, strict=True) if row[column] is not None]
        for column in ("value", "baseline_value")
    )
    lines = [Line("Published", published, has_dots=True), Line("Baseline", baseline, "neutral")]
    x_axis = Axis("First day of the period", fmt.format_epoch_day, (days[0], days[-1]))
    return LineChart([line for line in lines if line.points], x_axis, Axis(metric, fmt.format_number))
