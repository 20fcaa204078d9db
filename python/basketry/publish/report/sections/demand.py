"""When and how the shop sells, and what its data lacks."""

from collections.abc import Iterator, Sequence
from statistics import mean

from basketry.publish.report import formatting as fmt
from basketry.publish.report.components import Axis, Bar, BarChart, Card, Line, LineChart, Table
from basketry.publish.report.data import MIN_USER_COUNT, ReportData, find_unique_maximum
from basketry.publish.report.formatting import Row

TITLE = "Demand"
POSITION = 50

_MEAN_DAYS = 28
_MIN_WEEKDAY_OCCURRENCES = 3
_MAX_BAR_COUNT = 8


def generate_cards(data: ReportData) -> Iterator[Card]:
    if data.shop["visitor_count"] >= MIN_USER_COUNT:
        yield from _generate_daily_demand(data)
        yield from _generate_weekdays(data)
    yield from _generate_funnel(data)
    yield from _generate_channels(data)
    yield from _generate_missing_values(data)
    yield from _generate_load_counts(data)


def select_shares(data: ReportData, dimension: str) -> list[Row]:
    """The rows of one dimension of `report_shares`, the largest first, if it rests on enough users."""
    rows = data.select_rows("report_shares", "-share", dimension=dimension)
    return rows if len(rows) > 1 and rows[0]["total_user_count"] >= MIN_USER_COUNT else []


def describe_sample(rows: Sequence[Row], noun: str = "order") -> str:
    return f"From {fmt.format_count(rows[0]['total_count'], noun)} of {rows[0]['total_user_count']:,} users or guests."


def _create_share_chart(shares: dict[str, float], unit: str) -> BarChart:
    return BarChart([Bar(label, share, fmt.format_percent(share)) for label, share in shares.items()], unit)


def _generate_daily_demand(data: ReportData) -> Iterator[Card]:
    days, unit = {row["day"]: row for row in data.select_rows("report_daily_demand", "day")}, data.demand_unit
    if len(days) < 3:
        return
    first, last = min(days), max(days)
    lines = [Line("each open day", [(day, row["demand"]) for day, row in days.items()], "light")]
    title = f"{unit.capitalize()} by day"
    if means := [(day, row["mean_28_days"]) for day, row in days.items() if day - first >= _MEAN_DAYS - 1]:
        lines.append(Line(f"mean of the open days in {_MEAN_DAYS}", means))
        title = f"The last {_MEAN_DAYS} days averaged {fmt.format_number(means[-1][1])} {unit} an open day"
    yield Card(
        "daily_demand",
        title,
        f"{len(days):,} of these {last - first + 1:,} days had {unit}, and count as open.",
        [
            LineChart(
                lines,
                Axis("Date", fmt.format_epoch_day, (first, last)),
                Axis(f"{unit.capitalize()} a day", fmt.format_number),
            )
        ],
    )


def _generate_weekdays(data: ReportData) -> Iterator[Card]:
    if is_dated := data.shop["is_dated"]:
        days = [data.select_rows("report_daily_demand", weekday=weekday) for weekday in range(7)]
        rows: list[Row] = [
            {
                "label": weekday,
                "value": mean(row["demand"] for row in rows),
                "note": fmt.format_count(len(rows), "open day"),
            }
            for weekday, rows in enumerate(days)
            if len(rows) >= _MIN_WEEKDAY_OCCURRENCES
        ]
        unit, description = (
            f"Mean {data.demand_unit} an open day",
            "A weekday that was open under three times is left out.",
        )
    else:
        shares = sorted(select_shares(data, "weekday"), key=lambda row: int(row["label"]))
        rows = [row | {"value": 100 * row["share"], "note": ""} for row in shares]
        unit, description = "Percent of orders", "By the data's own numbers for the weekdays."
    labels = {row["label"]: fmt.format_weekday(int(row["label"]), is_dated) for row in rows}
    if len(rows) > 1:
        top = find_unique_maximum(rows, "value", fmt.format_number)
        bars = [
            Bar(labels[row["label"]], row["value"], fmt.format_number(row["value"]), note=row["note"]) for row in rows
        ]
        title = f"{labels[top['label']]} is the busiest day" if top else "Demand by weekday"
        yield Card("weekdays", title, description, [BarChart(bars, unit)])


def _generate_funnel(data: ReportData) -> Iterator[Card]:
    if rows := select_shares(data, "funnel"):
        stages = {"1": "Only clicked", "2": "Added to the cart, without an order", "3": "Ordered"}
        shares = {stages[row["label"]]: row["share"] for row in sorted(rows, key=lambda row: row["label"])}
        yield Card(
            "funnel",
            f"{fmt.format_percent(shares['Ordered'])} of visits with a click end in an order"
            if "Ordered" in shares
            else "How far visits go",
            f"Without session ids, a user is one visit. {describe_sample(rows, 'visit')}",
            [_create_share_chart(shares, "Share of visits with a click")],
        )


def _generate_channels(data: ReportData) -> Iterator[Card]:
    if rows := select_shares(data, "channel")[:_MAX_BAR_COUNT]:
        top = find_unique_maximum(rows, "share", fmt.format_percent)
        yield Card(
            "channels",
            f"Channel “{top['label']}” takes {fmt.format_percent(top['share'])} of orders"
            if top
            else "Orders by channel",
            f"The largest channels. {describe_sample(rows)}",
            [_create_share_chart({f"Channel “{row['label']}”": row["share"] for row in rows}, "Share of orders")],
        )


def _generate_missing_values(data: ReportData) -> Iterator[Card]:
    rows = data.select_rows("report_missing_values", "-missing_share")[:_MAX_BAR_COUNT]
    shares = {f"{row['owner'].capitalize()} without “{row['field']}”": row["missing_share"] for row in rows}
    if shares := {label: share for label, share in shares.items() if share > 0}:
        description = "The columns that are most often empty. A purchase without a user id is a guest's."
        yield Card(
            "missing_values", "Missing values", description, [_create_share_chart(shares, "Share without a value")]
        )


def _generate_load_counts(data: ReportData) -> Iterator[Card]:
    totals = {row["outcome"]: row["row_count"] for row in data.select_rows("load_counts", reason="rows")}
    cells = [
        [f"{label}: {row['reason']}", f"{row['row_count']:,}"]
        for outcome, label in {"left_out": "Left out", "noted": "Kept"}.items()
        for row in data.select_rows("load_counts", "-row_count", outcome=outcome)[:_MAX_BAR_COUNT]
    ]
    if cells and totals.keys() >= {"read", "kept"}:
        title = f"Loading kept {totals['kept']:,} of {totals['read']:,} rows"
        yield Card("load_counts", title, "The rows that needed a decision.", [Table(["Outcome", "Rows"], cells)])
