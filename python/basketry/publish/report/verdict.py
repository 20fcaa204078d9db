"""The first screen of each task: how much better its lists are, for whom, and how certain that is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from basketry.publish.report import formatting as fmt
from basketry.publish.report import terms
from basketry.publish.report.components import Bar, BarChart, Card, Style
from basketry.publish.report.data import (
    MIN_USER_COUNT,
    Outcome,
    ReportData,
    TaskResults,
    classify_comparison,
    get_reference,
)
from basketry.publish.report.formatting import Row

OUTCOME_STYLES: dict[Outcome, tuple[Style, str]] = {
    "better": ("primary", "clearly better"),
    "unproven": ("neutral", "not proven"),
    "worse": ("warning", "clearly worse"),
}
_WEAK_EVIDENCE_USER_COUNT = 200


@dataclass(frozen=True)
class Tile:
    value: str
    label: str
    note: str
    style: Style | None = None


@dataclass(frozen=True)
class Verdict:
    task: TaskResults
    question: str
    headline: str
    method: str
    warnings: Sequence[str] = ()
    tiles: Sequence[Tile] = ()
    cards: Sequence[Card] = ()


def describe_shop(data: ReportData) -> str:
    shop = data.shop
    counts = {noun: shop[f"{noun}_count"] for noun in ("user", "product", "order", "click")}
    parts = [fmt.format_count(count, noun) for noun, count in counts.items() if count]
    return " · ".join(parts + ([f"as of {fmt.format_date(shop['as_of'])}"] if shop["is_dated"] else []))


def describe_interval(comparison: Row) -> str:
    if comparison["users"] < MIN_USER_COUNT or comparison["difference_low"] is None:
        return "too few users for an interval"
    return f"95% interval {fmt.format_gain(comparison, '_low')} to {fmt.format_gain(comparison, '_high')}"


def create_verdict(task: TaskResults) -> Verdict:
    question = terms.get_question(task.name, task.data.shop["horizon_days"])
    warnings = []
    if not task.select_rows("report_published_lists"):
        warnings.append("This run published no list for any user, cart or session of this task.")
    if not task.tested_lists:
        method = f"The training of {fmt.format_date(task.data.trained_on)} had no past period to replay them on."
        return Verdict(task, question, "The history is too short to test the lists", method, warnings)
    main = task.tested_lists[0]
    others = dict.fromkeys(["best_sellers", main["baseline"]])
    comparisons = [row for other in others if (row := task.get_comparison(main, other))]
    return Verdict(
        task,
        question,
        _format_headline(main, comparisons),
        _describe_method(task, main, comparisons),
        [*warnings, *_generate_warnings(task, main, comparisons)],
        [*map(_create_tile, comparisons), *_generate_hit_rate_tile(task, main)],
        [*_generate_list_card(task), *_generate_segment_card(task, main)],
    )


def _format_headline(main: Row, comparisons: Sequence[Row]) -> str:
    subject = f"The {terms.get_list_name(main['list'])} list"
    outcomes = [classify_comparison(row) for row in comparisons]
    others = [terms.get_strategy_name(row["other"]) for row in comparisons]
    if not comparisons:
        return f"{subject} shows {terms.get_strategy_name(main['strategy'])}"
    if set(outcomes) == {"unproven"}:
        return f"{subject} is not provably better than {fmt.join_words(others, 'or')}"
    claims = []
    for row, outcome, other in zip(comparisons, outcomes, others, strict=True):
        if outcome == "unproven":
            claims.append(f"not provably better than {other}")
        elif not fmt.has_lift(row):
            claims.append(f"{outcome} than {other}")
        elif row["lift"] >= 1:
            claims.append(f"{row['lift'] + 1:,.1f} times as well as {other}")
        else:
            claims.append(f"{fmt.format_percent(abs(row['lift']))} {outcome} than {other}")
    return f"{subject} predicts {(' and ' if len(set(outcomes)) == 1 else ', but ').join(claims)}"


def _describe_method(task: TaskResults, main: Row, comparisons: Sequence[Row]) -> str:
    periods = task.select_rows("metrics_by_period", "starts_on", fold="test") if task.data.shop["is_dated"] else []
    sample = f"the data from {fmt.format_date(periods[0]['starts_on'])} on" if periods else "the latest orders"
    users = f" for {fmt.format_count(comparisons[0]['users'], 'user')}" if comparisons else ""
    meaning = f" holds {terms.LISTS[main['list']]}. It" if main["list"] in terms.LISTS else ""
    return (
        f"{terms.get_list_name(main['list'])}{meaning} scored {fmt.format_score(main['test'])} in "
        f"{terms.get_metric_name(main)} at the training of {fmt.format_date(task.data.trained_on)}, replayed{users} on "
        f"{sample}, which played no part in fitting or choosing it. {fmt.capitalize(terms.describe_metric(main))} "
        "It measures prediction, not added sales."
    )


def _generate_warnings(task: TaskResults, main: Row, comparisons: Sequence[Row]) -> Iterator[str]:
    if comparisons and comparisons[0]["users"] < _WEAK_EVIDENCE_USER_COUNT:
        yield f"The evidence is weak: the test has only {fmt.format_count(comparisons[0]['users'], 'user')}."
    elif any(classify_comparison(r) == "better" and r["difference_low"] < r["difference"] / 3 for r in comparisons):
        yield "The size of the gain is uncertain: it could be under a third of the figure shown."
    if main["strategy"] in terms.BASELINES:
        strategies = {row["strategy"] for row in task.select_rows("leaderboard", list=main["list"])}
        cause = "it was chosen over the rankers" if strategies - terms.BASELINES.keys() else "no ranker was trained"
        yield f"This list comes from a simple rule, {terms.get_strategy_name(main['strategy'])}: {cause}."
    for row in task.comparisons:
        if classify_comparison(row) == "worse":
            yield f"{terms.get_list_name(row['list'])} did worse on test than {terms.get_strategy_name(row['other'])}."


def _create_tile(comparison: Row) -> Tile:
    style, outcome = OUTCOME_STYLES[classify_comparison(comparison)]
    label = f"against {': '.join(terms.STRATEGIES.get(comparison['other'], [comparison['other']]))}"
    return Tile(fmt.format_gain(comparison), label, f"{outcome.capitalize()}: {describe_interval(comparison)}", style)


def _generate_hit_rate_tile(task: TaskResults, main: Row) -> Iterator[Tile]:
    k = min(main["k"] or 10, 10)
    rows = task.select_rows("metrics", "value", fold="test", list=main["list"], metric="hit_rate", k=k)
    rates = {row["strategy"]: fmt.format_percent(row["value"]) for row in rows}
    if rates.keys() >= {main["strategy"], "best_sellers"}:
        label = f"of lists had a hit in their first {k}, where the user chose anything"
        yield Tile(rates[main["strategy"]], label, f"Best-sellers: {rates['best_sellers']}")


def _generate_list_card(task: TaskResults) -> Iterator[Card]:
    rows = task.comparisons
    if len(rows) > 1:
        count = sum(classify_comparison(row) == "better" for row in rows)
        labels = [f"{terms.get_list_name(row['list'])} against {terms.get_strategy_name(row['other'])}" for row in rows]
        yield Card(
            f"{task.name}-lists",
            "Every list clearly beats its simple rival"
            if count == len(task.lists)
            else f"{count or 'None'} of {len(task.lists)} lists clearly beat{'s' * (count < 2)} a simple rival",
            "The dot is the gain on test, and the line its 95% interval. A line that crosses zero proves nothing.",
            [_create_lift_chart(rows, labels, "Gain in each list's own metric")],
        )


def _generate_segment_card(task: TaskResults, main: Row) -> Iterator[Card]:
    rows = task.get_segment_comparisons(main)
    if len(rows) > 1 and rows[0]["users"] >= MIN_USER_COUNT:
        count = sum(classify_comparison(row) == "better" for row in rows)
        reference = terms.get_strategy_name(get_reference(main))
        yield Card(
            f"{task.name}-segments",
            f"The gain over {reference} is clear in {count or 'none'} of {len(rows)} segments",
            f"The {terms.get_list_name(main['list'])} list for each kind of user. "
            f"Under {MIN_USER_COUNT} users, no gain is drawn.",
            [
                _create_lift_chart(
                    rows, [fmt.capitalize(row["segment"]) for row in rows], f"Gain in {terms.get_metric_name(main)}"
                )
            ],
        )


def _create_lift_chart(comparisons: Sequence[Row], labels: Sequence[str], unit: str) -> BarChart:
    bars = []
    for row, label in zip(comparisons, labels, strict=True):
        is_large = row["users"] >= MIN_USER_COUNT
        value, low, high = (
            row[f"lift{end}"] if is_large and fmt.has_lift(row) else None for end in ("", "_low", "_high")
        )
        note = fmt.format_count(row["users"], "user") + (" got a reminder" if row["list"] == "due" else "")
        style = OUTCOME_STYLES[classify_comparison(row)][0]
        bars.append(Bar(label, value, fmt.format_gain(row) if is_large else "too few", style, low, high, note))
    return BarChart(bars, unit, list(OUTCOME_STYLES.values()), has_dots=True)
