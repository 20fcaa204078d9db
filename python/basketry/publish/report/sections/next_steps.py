"""Advice that follows from the intervals, and the size of an A/B test."""

from collections.abc import Iterator
from statistics import median

from basketry.experiment import sample_size
from basketry.publish.report import formatting as fmt
from basketry.publish.report import terms
from basketry.publish.report.components import Card, Item, ItemList, Table
from basketry.publish.report.data import ReportData, TaskResults, classify_comparison
from basketry.publish.report.formatting import Row
from basketry.publish.report.verdict import describe_interval

TITLE = "Next steps"
POSITION = 10

_EFFECTS = (0.01, 0.02, 0.05, 0.1, 0.2)
_ASSUMED_RATE = 0.05
_MIN_BUYER_COUNT = 10
_MIN_CANDIDATE_RECALL = 0.5
_MAX_CALIBRATION_ERROR = 0.05


def generate_task_cards(task: TaskResults) -> Iterator[Card]:
    first, *others = _generate_list_advice(task)
    others += _generate_model_advice(task) if task.tested_lists else []
    yield Card("advice", first.name, first.note, [ItemList(others)], is_wide=True)


def _describe_result(row: Row) -> str:
    sample = fmt.format_count(row["users"], "user") + (" who got a reminder" if row["list"] == "due" else "")
    other = terms.get_strategy_name(row["other"])
    return f"On test: {fmt.format_gain(row)} against {other} ({describe_interval(row)}), on {sample}."


def _generate_list_advice(task: TaskResults) -> Iterator[Item]:
    published = {row["list"] for row in task.select_rows("report_published_lists")}
    if not published:
        is_live = task.select_rows("active_tasks")[0]["is_live"]
        remedy = (
            "Give open carts or sessions with --live, or run basketry serve." if is_live else "Lists need user ids."
        )
        yield Item("Publish lists before you test them", f"This run published none. {remedy}")
    if not task.tested_lists:
        yield Item("Gather more history", "Run again with several periods of orders, so that the lists can be tested.")
    elif not task.comparisons:
        yield Item("Keep the simple lists for now", "No other strategy was chosen. Train again as orders accumulate.")
    better = [row["list"] for row in task.comparisons if classify_comparison(row) == "better"]
    if names := [terms.get_list_name(name) for name in better if name in published]:
        share = task.data.shop["control_share"]
        method = (
            f"{fmt.format_percent(share)} of users already get best-sellers: compare their orders with the others'."
            if share
            else "Set control_share in basketry.yml, and that share of users gets best-sellers to compare with."
        )
        yield Item(f"Put {fmt.join_words(names)} to an A/B test", f"Only a live test shows added sales. {method}")
    for row in task.comparisons:
        name, outcome = terms.get_list_name(row["list"]), classify_comparison(row)
        if outcome == "worse":
            yield Item(f"Hold back {name}", f"{_describe_result(row)} Train again on newer data.")
        elif outcome == "unproven":
            yield Item(f"Don't count on {name} yet", f"{_describe_result(row)} More test periods could settle it.")
        elif published and row["list"] not in published:
            yield Item(f"{name} is empty today", "It did well on test, but no user has a product that qualifies now.")


def _generate_model_advice(task: TaskResults) -> Iterator[Item]:
    main = task.tested_lists[0]
    board = task.select_rows("leaderboard", "-validation", list=main["list"])
    rule = next((row["strategy"] for row in board if row["strategy"] in terms.BASELINES), main["baseline"])
    if main["strategy"] not in terms.BASELINES and rule != main["baseline"]:
        row = task.get_comparison(main, rule)
        if row and classify_comparison(row) != "better":
            yield Item(f"Consider {terms.get_strategy_name(rule)}, which needs no training", _describe_result(row))
    for row in task.get_segment_comparisons(main):
        if classify_comparison(row) == "worse":
            yield Item(f"Look into the segment “{row['segment']}”", _describe_result(row))
    for row in task.select_rows("candidate_recall", outcome=main["outcome"], source="all"):
        if row["recall"] < _MIN_CANDIDATE_RECALL and row["quota"] < task.data.shop["product_count"]:
            yield Item(
                "Try more candidates",
                f"They held {fmt.format_percent(row['recall'])} of what users chose, and no ranker can find the rest. "
                f"Raise training.candidates from {row['quota']:.0f}, and compare.",
            )
    for row in task.select_rows("metrics", "value", fold="test", metric="calibration_error"):
        if row["value"] > _MAX_CALIBRATION_ERROR:
            error = f"On test they were off by {100 * row['value']:.0f} percentage points on average."
            yield Item("Use the probabilities only to rank", error)


def generate_cards(data: ReportData) -> Iterator[Card]:
    """The size of an A/B test, if any list was published."""
    tasks = {row["task"] for row in data.select_rows("report_published_lists")}
    if not tasks:
        return
    audience = "visitors" if tasks == {"session"} else "buyers"
    periods = data.select_rows("report_order_rates", audience=audience)
    rates = [row["buyer_count"] / row["user_count"] for row in periods]
    if not periods or median(row["buyer_count"] for row in periods) < _MIN_BUYER_COUNT or median(rates) > 0.99:
        source = f"The data gives no usable rate of ordering, so {_ASSUMED_RATE:.0%} is assumed."
        yield _create_sample_size_card(_ASSUMED_RATE, None, source)
        return
    rate, period = median(rates), fmt.format_period(data.shop["period_days"])
    user_count = round(median(row["user_count"] for row in periods) * data.shop["sample_weight"])
    source = (
        f"In a typical {period}, {fmt.format_percent(rate)} of about {user_count:,} "
        f"{'visitors' if audience == 'visitors' else 'recent buyers'} order: the median of "
        f"{fmt.format_count(len(rates), 'period')}, from {fmt.format_percent(min(rates))} to "
        f"{fmt.format_percent(max(rates))}."
    )
    yield _create_sample_size_card(rate, user_count, source)
    yield _create_scenario_card(rate, user_count, period, data.shop["median_order_value"])


def _list_effects(rate: float) -> list[float]:
    return [effect for effect in _EFFECTS if rate * (1 + effect) < 1]


def _create_sample_size_card(rate: float, user_count: int | None, source: str) -> Card:
    sizes = {effect: sample_size(rate, effect) for effect in _list_effects(rate)}
    feasible = [effect for effect, size in sizes.items() if 2 * size <= (user_count or 0)]
    effect = min(feasible, default=max(sizes))
    rows = [[f"+{effect:.0%}", f"{rate * (1 + effect):.2%}", f"{size:,}"] for effect, size in sizes.items()]
    return Card(
        "sample_size",
        f"Detecting a {effect:.0%} rise in buyers takes {2 * sizes[effect]:,} users"
        + (f", more than the {user_count:,} within reach" if user_count and not feasible else ""),
        f"{source} Sizes are for two equal groups, 80% power and a two-sided 5% level.",
        [Table(["Rise to detect", "Share who order", "Users in each group"], rows)],
        is_assumption=user_count is None,
    )


def _create_scenario_card(rate: float, user_count: int, period: str, order_value: float | None) -> Card:
    multipliers = {"More buyers": 1.0} | ({"More sales": order_value} if order_value else {})
    rows = [
        [f"+{effect:.0%}", *(fmt.format_number(rate * user_count * effect * x, 2) for x in multipliers.values())]
        for effect in _list_effects(rate)
    ]
    sales = (
        f" Each buyer adds one median order, of {fmt.format_number(order_value)} in your currency."
        if order_value
        else ""
    )
    return Card(
        "scenarios",
        f"What a rise in buyers would bring every {period}",
        f"The rises are assumed, and don't follow from the scores above.{sales}",
        [Table(["Assumed rise", *multipliers], rows)],
        is_assumption=True,
    )
