"""The main list's candidates, features, calibration and errors."""

import math
from collections import Counter
from collections.abc import Iterator

from basketry.publish.report import formatting as fmt
from basketry.publish.report import terms
from basketry.publish.report.components import Axis, Bar, BarChart, Card, Line, LineChart, Style, Table
from basketry.publish.report.data import MIN_USER_COUNT, TaskResults, find_unique_maximum
from basketry.publish.report.formatting import Row
from basketry.warehouse import quote_literal

TITLE = "Inside the model"
POSITION = 40

_MIN_BIN_SIZE = 100
_PRODUCT_COUNT = 6
# The smallest change in a metric that an ablation calls clear.
_MIN_LOSS = 0.00005
_Z_95 = 1.96


def generate_task_cards(task: TaskResults) -> Iterator[Card]:
    for main in task.tested_lists[:1]:
        yield from _generate_candidate_recall(task, main)
        yield from _generate_importance(task, main)
        yield from _generate_ablation(task, main)
        yield from _generate_calibration(task)
        yield from _generate_product_errors(task, main)


def _get_label(identifier: str) -> str:
    return fmt.capitalize(terms.SIGNALS.get(identifier, terms.format_identifier(identifier)))


def _generate_candidate_recall(task: TaskResults, main: Row) -> Iterator[Card]:
    rows = [row for row in task.select_rows("candidate_recall", "-recall", outcome=main["outcome"]) if row["recall"]]
    bars = [
        Bar(_get_label(row["source"]), row["recall"], fmt.format_percent(row["recall"]), "light", note=note)
        for row in rows
        if row["source"] != "all" and (note := f"{fmt.format_percent(row['unique_recall'])} by no other source")
    ]
    for row in rows:
        if row["source"] == "all":
            recall = fmt.format_percent(row["recall"])
            yield Card(
                "candidate_recall",
                f"The candidates hold {recall} of what users went on to choose",
                "Rankers only reorder the candidates, so that is their ceiling. Each source proposes some.",
                [
                    BarChart(
                        [Bar("All sources", row["recall"], recall), *bars], f"Share of {row['labels']:,} test choices"
                    )
                ],
            )


def _generate_importance(task: TaskResults, main: Row) -> Iterator[Card]:
    features = task.select_rows("feature_importance", "importance", head=main["head"])
    shares: Counter[str] = Counter()
    for row in features:
        shares[row["feature_group"]] += row["importance"]
    rows: list[Row] = [{"group": group, "share": x / shares.total()} for group, x in shares.most_common() if x > 0]
    bars = [Bar(_get_label(row["group"]), row["share"], fmt.format_percent(row["share"])) for row in rows]
    if bars:
        top = find_unique_maximum(rows, "share", fmt.format_percent)
        yield Card(
            "importance",
            f"The rankers rely most on “{_get_label(top['group'])}”" if top else "What the rankers rely on",
            "Groups of features that say the same thing share the credit. "
            "The command basketry evaluate --ablation tests whether each is needed.",
            [BarChart(bars, "Share of the rankers' feature importance")],
        )


def _generate_ablation(task: TaskResults, main: Row) -> Iterator[Card]:
    bars = []
    for row in task.select_rows("ablation", "-loss", list=main["list"]):
        loss, low, high = row["loss"], row["loss_low"], row["loss_high"]
        style: Style = "neutral"
        if low is not None and abs(loss) >= _MIN_LOSS and main["test_queries"] >= MIN_USER_COUNT:
            style = "primary" if low > 0 else "warning" if high < 0 else "neutral"
        bars.append(Bar(_get_label(row["feature_group"]), loss, fmt.format_difference(loss), style, low, high))
    if bars:
        count = sum(bar.style == "primary" for bar in bars)
        legend: list[tuple[Style, str]] = [("primary", "helps"), ("neutral", "not proven"), ("warning", "harms")]
        yield Card(
            "ablation",
            f"{count or 'None'} of {len(bars)} feature groups clearly help{'s' * (count < 2)}",
            "What each group adds, against a ranker trained without it, with 95% intervals.",
            [BarChart(bars, f"Change in {terms.get_metric_name(main)}", legend, has_dots=True)],
        )


def _generate_calibration(task: TaskResults) -> Iterator[Card]:
    rows = [
        row for row in task.select_rows("calibration", "bin_start", fold="test") if row["products"] >= _MIN_BIN_SIZE
    ]
    points = [(row["mean_probability"], row["observed_rate"]) for row in rows]
    if len(points) > 1:
        predicted, observed = map(fmt.format_percent, max(points, key=lambda point: abs(point[0] - point[1])))
        limit = math.ceil(5 * max(map(max, points))) / 5
        lines = [Line("perfect", [(0, 0), (limit, limit)], "light"), Line("on test", points, has_dots=True)]
        axes = [Axis(title, fmt.format_percent, (0, limit)) for title in ("Predicted probability", "Bought again")]
        yield Card(
            "calibration",
            f"At their worst, the probabilities say {predicted} where {observed} came true",
            f"Over {sum(row['products'] for row in rows):,} predictions for products bought before, at least "
            f"{_MIN_BIN_SIZE} a point. Below the diagonal, the model promises too much.",
            [LineChart(lines, *axes)],
        )


def compute_upper_bound(hit_count: int, trial_count: int, user_count: int) -> float:
    """The upper end of the 95% Wilson interval of a rate. One user's trials count as one."""
    rate, correction = hit_count / trial_count, _Z_95**2 / user_count
    return (rate + correction / 2 + math.sqrt(correction * (rate * (1 - rate) + correction / 4))) / (1 + correction)


def _generate_product_errors(task: TaskResults, main: Row) -> Iterator[Card]:
    if "report_product_errors" not in task.data.warehouse.list_tables():
        return
    rows = task.data.warehouse.fetch_records(f"""
        select * from report_product_errors inner join report_products using (product_id)
        where task = {quote_literal(task.name)} and greatest(listed_user_count, missed_user_count) >= {MIN_USER_COUNT}
        order by missed_user_count desc, listed_user_count desc, product_id
    """)
    name, verb = terms.get_list_name(main["list"]), "clicked" if main["outcome"] == "click" else "bought"
    if missed := [row for row in rows[:_PRODUCT_COUNT] if row["missed_user_count"] >= MIN_USER_COUNT]:
        rates = [row["hit_count"] / (row["hit_count"] + row["missed_count"]) for row in missed]
        cells = [
            [row["name"], f"{row['missed_user_count']:,}", fmt.format_percent(rate)]
            for row, rate in zip(missed, rates, strict=True)
        ]
        yield Card(
            "missed_products",
            f"The products that {name} missed for the most users",
            f"Each was {verb} on test, and absent from the first ten. “Found” is how often it was there when {verb}.",
            [Table(["Product", "Users missed", "Found"], cells)],
        )
    weak = [
        row
        for row in sorted(rows, key=lambda row: -row["listed_count"])
        if row["listed_user_count"] >= MIN_USER_COUNT
        and compute_upper_bound(row["hit_count"], row["listed_count"], row["listed_user_count"])
        < row["list_hit_rate"] / 2
    ]
    if weak:
        cells = [
            [row["name"], f"{row['listed_user_count']:,}", fmt.format_percent(row["hit_count"] / row["listed_count"])]
            for row in weak[:_PRODUCT_COUNT]
        ]
        yield Card(
            "weak_products",
            f"Often listed, and seldom {verb}",
            f"On test, {fmt.format_percent(weak[0]['list_hit_rate'])} of the first ten of {name} were {verb}. "
            "These stay under half of that rate at the top of their 95% interval. Check that they are available.",
            [Table(["Product", "Users shown", verb.capitalize()], cells)],
        )
