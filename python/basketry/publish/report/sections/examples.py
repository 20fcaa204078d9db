"""Entries of the published lists that several users share. No single user's list or history is shown."""

from collections.abc import Iterator

from basketry.publish.report import formatting as fmt
from basketry.publish.report import terms
from basketry.publish.report.components import Card, Item, ItemList, create_thumbnail
from basketry.publish.report.data import ReportData

TITLE = "Examples"
POSITION = 20


def generate_cards(data: ReportData) -> Iterator[Card]:
    for task in data.tasks:
        for name in task.lists:
            items = [
                Item(
                    row["name"],
                    row["reason"],
                    fmt.format_count(row["user_count"], "user"),
                    create_thumbnail(row["image"]),
                )
                for row in task.select_rows("report_examples", "-user_count", list=name)
            ]
            if items:
                count = fmt.format_count(task.select_rows("report_published_lists", list=name)[0]["list_count"], "list")
                yield Card(
                    f"{task.name}-examples-{name}",
                    f"{terms.get_list_name(name)}: {terms.LISTS.get(name, 'examples')}",
                    f"Frequent entries in the first five of {count}, and how many users get each with this reason."
                    + (" Braces stand for a user's own figures." if any("{" in item.note for item in items) else ""),
                    [ItemList(items)],
                    caption=f"{task.title} · as published now",
                )
