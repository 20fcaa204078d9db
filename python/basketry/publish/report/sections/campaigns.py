"""What each campaign rule costs in accuracy."""

from collections.abc import Iterator

from basketry.publish.report import formatting as fmt
from basketry.publish.report import terms
from basketry.publish.report.components import Card, Table
from basketry.publish.report.data import TaskResults
from basketry.publish.report.formatting import Row

TITLE = "What do the campaign rules cost?"
POSITION = 35

_RULE_NAMES = {
    "boosts": "Boosts",
    "pins": "Pins",
    "revenue_weight": "Ranking by revenue",
    "margin_weight": "Ranking by margin",
    "recent_purchase_days": "Leaving out recent purchases",
    "rotate_after_runs": "Rotation of a whole list (the worst case)",
    "all": "All together, except rotation",
}


def generate_task_cards(task: TaskResults) -> Iterator[Card]:
    if "campaign_costs" not in task.data.warehouse.list_tables():
        return
    main = next(iter(task.lists.values()))
    if not (costs := {row["rule"]: row for row in task.select_rows("campaign_costs", list=main["list"])}):
        return
    metric, total = terms.get_metric_name(main), costs["all"]
    value_name = "Margin of hits" if "margin_weight" in costs else "Revenue of hits"
    if len(costs.keys() - {"all", "rotate_after_runs"}) < 2:
        del costs["all"]
    rows = [_format_cost(name, costs[rule]) for rule, name in _RULE_NAMES.items() if rule in costs]
    yield Card(
        "campaign_costs",
        f"{metric} of {terms.get_list_name(main['list'])} is {fmt.format_score(total['without_rule'])} "
        "without campaign rules",
        f"The rules that were set at training, each applied to the same {total['queries']:,} test lists. A backtest "
        "can't show the sales that a rule causes; a control group can. The table campaign_costs has every list.",
        [Table(["Rule", metric, "Change", value_name], rows)],
    )


def _format_cost(name: str, row: Row) -> list[str]:
    changes = ("" if row[key] is None else fmt.format_lift(row[key]) for key in ("metric_change", "value_change"))
    return [name, fmt.format_score(row["with_rule"]), *changes]
