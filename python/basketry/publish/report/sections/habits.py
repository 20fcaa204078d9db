"""When users return, and what they buy again."""

from collections.abc import Iterator
from statistics import fmean

from basketry.publish.report import formatting as fmt
from basketry.publish.report.components import Axis, Bar, BarChart, Card, HeatMap, Line, LineChart
from basketry.publish.report.data import MIN_USER_COUNT, ReportData, find_unique_maximum
from basketry.publish.report.formatting import Row
from basketry.publish.report.sections.demand import describe_sample, select_shares

TITLE = "Habits"
POSITION = 60

_MAX_GAP_DAYS = 60
_DEPARTMENT_COUNT = 10
# How far a gap's share must exceed both of its neighbours' to be a peak.
_MIN_PEAK_RATIO = 1.1
# The highest of some fifty cells is often two standard errors above their mean by chance.
_MIN_PEAK_STANDARD_ERRORS = 3
_REORDER_RATE = "The share of a user's purchases that they had made before, averaged over users, first orders aside."


def generate_cards(data: ReportData) -> Iterator[Card]:
    yield from _generate_gaps(data)
    yield from _generate_cohorts(data)
    yield from _generate_reorders_by_time(data)
    yield from _generate_reorders_by_department(data)


def _format_whole_percent(share: float) -> str:
    return f"{100 * share:.0f}"


def has_weekly_peaks(counts: dict[int, float]) -> bool:
    """Whether the gaps of 7 and of 14 days each outnumber both of their neighbours."""
    return all(
        counts.get(day, 0) >= max(MIN_USER_COUNT, *(_MIN_PEAK_RATIO * counts.get(day + step, 0) for step in (-1, 1)))
        for day in (7, 14)
    )


def _generate_gaps(data: ReportData) -> Iterator[Card]:
    if rows := select_shares(data, "gap_days"):
        shares = {int(row["label"]): row["share"] for row in rows}
        counts = {day: share * rows[0]["total_count"] for day, share in shares.items()}
        points = [(day, shares.get(day, 0)) for day in range(1, _MAX_GAP_DAYS + 1)]
        axes = Axis("Days since the order before", fmt.format_number), Axis("Share of orders", fmt.format_percent)
        yield Card(
            "gaps",
            f"{fmt.format_percent(sum(share for _, share in points[:7]))} of repeat orders come within a week"
            + ("; gaps peak at 7 and 14 days" if has_weekly_peaks(counts) else ""),
            f"Further orders on the same day don't count. {describe_sample(rows)}",
            [LineChart([Line("", points)], *axes)],
        )


def _generate_cohorts(data: ReportData) -> Iterator[Card]:
    # The data's first month counts every existing customer as new.
    rows = [
        row
        for row in data.select_rows("report_cohorts")
        if row["users"] >= MIN_USER_COUNT and row["cohort"] != f"{data.shop['starts_on']:%Y-%m}"
    ]
    if first_months := [row for row in rows if row["months_later"] == 1]:
        user_count = sum(row["users"] for row in first_months)
        retention = sum(row["users"] * row["retention"] for row in first_months) / user_count
        cells = {
            (row["cohort"], str(row["months_later"])): (_format_whole_percent(row["retention"]), row["retention"])
            for row in rows
        }
        cohorts, months = sorted({cohort for cohort, _ in cells}), sorted({month for _, month in cells}, key=int)
        yield Card(
            "cohorts",
            f"{fmt.format_percent(retention)} of new users order again in the following month",
            f"From {user_count:,} users, by the month of their first order. The data's first month is left out, "
            "since it counts existing customers as new.",
            [HeatMap(cohorts, months, cells, "Percent who ordered, by months after the first order")],
        )


def _select_rates(data: ReportData, dimension: str) -> list[Row]:
    rows = data.select_rows("report_reorder_rates", "-user_count", dimension=dimension)
    return [row for row in rows if row["user_count"] >= MIN_USER_COUNT] if any(row["rate"] for row in rows) else []


def _generate_reorders_by_time(data: ReportData) -> Iterator[Card]:
    rows = sorted(_select_rates(data, "weekday_hour"), key=lambda row: int(row["label"]))
    keys = {
        row["label"]: (
            fmt.format_weekday(int(row["label"]) // 24, data.shop["is_dated"]),
            f"{int(row['label']) % 24:02}",
        )
        for row in rows
    }
    # Dates without times put every order at midnight.
    if len(hours := sorted({hour for _, hour in keys.values()})) < 2:
        return
    title = "The reorder rate by weekday and hour"
    top = find_unique_maximum(rows, "rate", _format_whole_percent)
    mean = fmean([row["rate"] for row in rows], [row["user_count"] for row in rows])
    if top and top["rate"] - mean > _MIN_PEAK_STANDARD_ERRORS * (mean * (1 - mean) / top["user_count"]) ** 0.5:
        weekday, hour = keys[top["label"]]
        title = f"Reorders peak on {weekday} from {hour}:00, at {top['rate']:.0%} over {top['user_count']:,} users"
    cells = {keys[row["label"]]: (_format_whole_percent(row["rate"]), row["rate"]) for row in rows}
    weekdays = list(dict.fromkeys(weekday for weekday, _ in cells))
    chart = HeatMap(weekdays, hours, cells, "Percent reordered, by the first of three hours")
    yield Card("reorders_by_time", title, f"{_REORDER_RATE} A cell needs {MIN_USER_COUNT} users.", [chart])


def _generate_reorders_by_department(data: ReportData) -> Iterator[Card]:
    rows = sorted(_select_rates(data, "department")[:_DEPARTMENT_COUNT], key=lambda row: -row["rate"])
    if len(rows) > 1:
        top = find_unique_maximum(rows, "rate", fmt.format_percent)
        bars = [
            Bar(row["label"], row["rate"], fmt.format_percent(row["rate"]), note=f"{row['user_count']:,} users")
            for row in rows
        ]
        yield Card(
            "reorders_by_department",
            f"Of the largest departments, “{top['label']}” is reordered most"
            if top
            else "The reorder rate by department",
            _REORDER_RATE,
            [BarChart(bars, "Reorder rate")],
        )
