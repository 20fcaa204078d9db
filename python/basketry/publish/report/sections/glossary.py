"""Definitions of the lists, metrics and strategies that the page names."""

from collections.abc import Iterator

from basketry.publish.report import formatting as fmt
from basketry.publish.report import terms
from basketry.publish.report.components import Card, Item, ItemList
from basketry.publish.report.data import ReportData

TITLE = "Terms"
POSITION = 100


def generate_cards(data: ReportData) -> Iterator[Card]:
    names, board = {row["list"] for row in data.select_rows("lists")}, data.select_rows("leaderboard")
    lists = [Item(terms.get_list_name(name), meaning) for name, meaning in terms.LISTS.items() if name in names]
    tested = {row["strategy"] for row in board}
    strategies = [
        Item(fmt.capitalize(name), meaning) for key, (name, meaning) in terms.STRATEGIES.items() if key in tested
    ]
    if lists:
        yield Card(
            "list_terms", "Lists", "A hit is a listed product that the user went on to choose.", [ItemList(lists)]
        )
    if strategies:
        description = "They are chosen on validation periods, and measured on later test periods."
        yield Card("strategy_terms", "Strategies", description, [ItemList(strategies)])
