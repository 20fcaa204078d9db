"""The task forecast: its segments today, and its backtest against BG/NBD."""

from collections.abc import Callable, Iterator

from basketry.publish.report import formatting as fmt
from basketry.publish.report.components import Card, Table
from basketry.publish.report.data import ReportData
from basketry.publish.report.formatting import Row

TITLE = "Forecast"
POSITION = 25
NEEDS_LISTS = False

type Columns = dict[str, tuple[str, Callable[[float], str]]]

_SEGMENTS = {
    "valuable_lapsing": "Valuable and lapsing",
    "valuable_active": "Valuable and active",
    "lapsing": "Lapsing",
    "active": "Active",
    "new": "New",
    "one_time": "One order, long ago",
}
_STRATEGIES = {"ensemble": "Published", "bg_nbd": "BG/NBD with Gamma-Gamma"}
_USER_COLUMNS: Columns = {"users": ("Users", fmt.format_number)}
_TODAY_COLUMNS: Columns = _USER_COLUMNS | {
    "order_probability": ("Expected to order", fmt.format_percent),
    "past_spend": ("Spend so far", fmt.format_number),
    "expected_spend": ("Expected spend", fmt.format_number),
}
_METRIC_COLUMNS: Columns = {
    "auc": ("AUC of orders", fmt.format_score),
    "spearman": ("Rank correlation of spend", fmt.format_score),
    "mae": ("Mean error of spend", fmt.format_number),
    "spend_ratio": ("Expected over actual spend", fmt.format_score),
}
_BACKTEST_COLUMNS: Columns = _USER_COLUMNS | {
    "order_probability": ("Expected to order", fmt.format_percent),
    "order_rate": ("Ordered", fmt.format_percent),
    "expected_spend": ("Expected spend a user", fmt.format_number),
    "spend": ("Actual spend a user", fmt.format_number),
}


def generate_cards(data: ReportData) -> Iterator[Card]:
    if not data.select_rows("recipe", name="task", value="forecast"):
        return
    segments = data.warehouse.fetch_records("""
        select segment, forecast_days, count(*) as users, avg(order_probability) as order_probability,
            sum(past_spend) as past_spend, sum(expected_spend) as expected_spend
        from user_forecasts group by all
    """)
    if segments:
        user_count = sum(row["users"] for row in segments)
        buyer_count = sum(row["users"] * row["order_probability"] for row in segments)
        yield Card(
            "forecast-segments",
            f"About {buyer_count:,.0f} of {fmt.format_count(user_count, 'known user')} are expected to order within "
            f"{fmt.format_count(segments[0]['forecast_days'], 'day')}",
            "Valuable users are the fifth who have spent most. Lapsing users have not ordered for over twice their "
            "usual gap, and for over a third of the forecast's length. Each user is in the table user_forecasts.",
            [_create_table(segments, "segment", _SEGMENTS, _TODAY_COLUMNS)],
            is_wide=True,
        )
    if metrics := data.select_rows("forecast_metrics"):
        yield Card(
            "forecast-backtest",
            "The forecast against what followed",
            f"{fmt.format_count(metrics[0]['users'], 'user')} were predicted over the last "
            f"{fmt.format_count(metrics[0]['window_days'], 'day')}, by models that saw only the days before. "
            "The forecast knows no seasons.",
            [
                _create_table(metrics, "strategy", _STRATEGIES, _METRIC_COLUMNS),
                _create_table(data.select_rows("forecast_metrics_by_segment"), "segment", _SEGMENTS, _BACKTEST_COLUMNS),
            ],
            caption=f"Trained {fmt.format_date(data.trained_on)}",
            is_wide=True,
        )


def _create_table(rows: list[Row], key: str, labels: dict[str, str], columns: Columns) -> Table:
    """A column with a missing value, such as spend in a shop without prices, is omitted."""
    columns = {name: column for name, column in columns.items() if all(row[name] is not None for row in rows)}
    return Table(
        [key.capitalize(), *(title for title, _ in columns.values())],
        [
            [label, *(format_value(row[name]) for name, (_, format_value) in columns.items())]
            for value, label in labels.items()
            for row in rows
            if row[key] == value
        ],
    )
