"""The strategies of each list, compared on the test periods."""

from collections.abc import Iterator

from basketry.publish.report import formatting as fmt
from basketry.publish.report import terms
from basketry.publish.report.components import Axis, Bar, BarChart, Card, Line, LineChart, Style, Table
from basketry.publish.report.data import MIN_USER_COUNT, TaskResults, classify_comparison, get_reference
from basketry.publish.report.formatting import Row

TITLE = "Strategies"
POSITION = 30


def generate_task_cards(task: TaskResults) -> Iterator[Card]:
    for entry in task.tested_lists:
        yield _create_leaderboard(task, entry)
    for main in task.tested_lists[:1]:
        yield from _generate_due_curve(task)
        yield from _generate_periods(task, main)
        yield from _generate_label_kinds(task, main)


def _get_label(strategy: str) -> str:
    return fmt.capitalize(terms.get_strategy_name(strategy))


def _create_leaderboard(task: TaskResults, entry: Row) -> Card:
    rows = task.select_rows("leaderboard", "-test", list=entry["list"])
    leads = [task.get_comparison(rows[0], row["strategy"]) for row in rows[1:]]
    tied = [row for row, lead in zip(rows[1:], leads, strict=True) if not lead or classify_comparison(lead) != "better"]
    leader = terms.get_strategy_name(rows[0]["strategy"])
    if not leads:
        finding = f"only {leader} was tested"
    elif tied:
        finding = f"no clear difference between {leader} and {terms.get_strategy_name(tied[0]['strategy'])}"
    else:
        finding = f"the clear lead goes to {leader}"
    bars = [
        Bar(
            _get_label(row["strategy"]),
            row["test"],
            fmt.format_score(row["test"]),
            "primary" if row["is_published"] else "neutral" if row["strategy"] in terms.BASELINES else "light",
            row["test_low"],
            row["test_high"],
        )
        for row in rows
    ]
    legend: list[tuple[Style, str]] = [("primary", "published"), ("light", "other model"), ("neutral", "simple rule")]
    remark = (
        "Both send as many reminders." if entry["list"] == "due" else "What is published was chosen before the test."
    )
    return Card(
        f"leaderboard-{entry['list']}",
        f"{terms.get_list_name(entry['list'])}: {finding}",
        f"{fmt.capitalize(terms.describe_metric(entry))} {remark}",
        [BarChart(bars, f"{fmt.capitalize(terms.get_metric_name(entry))} on test, with 95% intervals", legend)],
    )


def _generate_due_curve(task: TaskResults) -> Iterator[Card]:
    rows = task.data.select_rows("due_curve", "threshold", fold="test") if "due" in task.lists else []
    rows = [row for row in rows if row["users_per_period"] >= MIN_USER_COUNT]
    if len(rows) < 2 or task.reminded_user_count < MIN_USER_COUNT:
        return
    threshold = task.select_rows("published_strategies", list="due")[0]["threshold"]
    period = fmt.format_period(task.data.shop["horizon_days"])
    nearest = min(rows, key=lambda row: abs(row["threshold"] - threshold))
    lines = [Line("other thresholds", [(row["reminders_per_period"], row["precision"]) for row in rows])]
    title = "Reminders: volume against precision"
    # The curve has a point at every multiple of 0.02.
    if abs(nearest["threshold"] - threshold) < 0.0101:
        point = (nearest["reminders_per_period"], nearest["precision"])
        lines.append(Line(f"threshold {nearest['threshold']:g}", [point], "warning", has_dots=True))
        title = (
            f"A threshold of {nearest['threshold']:g} sends {fmt.format_count(point[0], 'reminder')} every {period}, "
            f"and {fmt.format_percent(point[1])} come true"
        )
    counts = ("reminders_per_period", "users_per_period")
    cells = [
        [f"{row['threshold']:g}", *(f"{row[name]:,.0f}" for name in counts), fmt.format_percent(row["precision"])]
        for row in rows
        if row is nearest or row in rows[:: len(rows) // 4 + 1]
    ]
    yield Card(
        "due_curve",
        title,
        f"The published threshold is a probability of {threshold:g}; due_probability in basketry.yml changes it. "
        f"On test it reminded {fmt.format_count(task.reminded_user_count, 'user')}; volumes are scaled to all users.",
        [
            LineChart(
                lines, Axis(f"Reminders every {period}", fmt.format_number), Axis("Then bought", fmt.format_percent)
            ),
            Table(["Threshold", "Reminders", "Users", "Then bought"], cells),
        ],
    )


def _generate_periods(task: TaskResults, main: Row) -> Iterator[Card]:
    reference = get_reference(main)
    published, others = (
        {
            row["periods_back"]: row
            for row in task.select_rows("metrics_by_period", "value", list=main["list"], strategy=name)
        }
        for name in (main["strategy"], reference)
    )
    cells = []
    for index, period in enumerate(sorted(published.keys() & others.keys(), reverse=True), 1):
        row = published[period]
        if row["queries"] >= MIN_USER_COUNT:
            label = fmt.format_date(row["starts_on"]) if task.data.shop["is_dated"] else f"Period {index}"
            scores = [fmt.format_score(rows[period]["value"]) for rows in (published, others)]
            cells.append([f"{label} ({row['fold']})", f"{row['queries']:,}", *scores])
    if len(cells) > 1 and reference != main["strategy"]:
        count = sum(float(own) > float(other) for *_, own, other in cells)
        yield Card(
            "periods",
            f"{terms.get_list_name(main['list'])} scores above {terms.get_strategy_name(reference)} "
            f"in {count or 'none'} of {len(cells)} periods",
            f"{fmt.capitalize(terms.get_metric_name(main))} in each held-out period. "
            "A validation period chose the strategy, which flatters it.",
            [Table(["Period", "Lists", "Published", _get_label(reference)], cells)],
        )


def _generate_label_kinds(task: TaskResults, main: Row) -> Iterator[Card]:
    rows = task.select_rows("repeat_against_new", "-labels", list=main["list"], strategy=main["strategy"])
    unit = "clicks" if main["outcome"] == "click" else "purchases"
    bars = [
        Bar(
            fmt.capitalize(row["kind"]),
            row["recall"],
            fmt.format_percent(row["recall"]),
            note=f"{fmt.format_percent(row['label_share'])} of {unit} ({row['labels']:,})",
        )
        for row in rows
        if row["labels"] >= MIN_USER_COUNT
    ]
    if len(bars) > 1 and main["test_queries"] >= MIN_USER_COUNT:
        yield Card(
            "label_kinds",
            f"How much of each kind of {unit[:-1]} the list finds",
            "A repeat is of a product that the user had bought before. A new product had no earlier event.",
            [BarChart(bars, f"Share of the test's {unit} that {terms.get_list_name(main['list'])} held")],
        )
