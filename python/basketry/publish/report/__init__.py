"""The report: one offline HTML page, rendered from the evaluation marts and `models/marts/report`."""

import pkgutil
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from importlib import import_module
from pathlib import Path
from types import ModuleType

from jinja2 import Environment, PackageLoader, StrictUndefined

from basketry.publish.report import sections
from basketry.publish.report.components import Card
from basketry.publish.report.data import ReportData
from basketry.publish.report.verdict import create_verdict, describe_shop
from basketry.warehouse import Warehouse


def write_report(warehouse: Warehouse, path: Path, trained_on: date) -> None:
    """`warehouse` must resolve the intermediate models by name. `trained_on` is the date of the backtest's metrics."""
    data = ReportData(warehouse, trained_on)
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        scope=describe_shop(data),
        verdicts=[create_verdict(task) for task in data.tasks],
        sections=create_sections(data),
        is_sampled=data.shop["sample_weight"] > 1,
    )
    path.write_text(page, encoding="utf-8")


def create_sections(data: ReportData) -> dict[str, list[Card]]:
    """The cards of each module of `sections` that has any, by title."""
    modules = [import_module(f"{sections.__name__}.{info.name}") for info in pkgutil.iter_modules(sections.__path__)]
    modules = [module for module in modules if data.tasks or not getattr(module, "NEEDS_LISTS", True)]
    modules.sort(key=lambda module: module.POSITION)
    return {module.TITLE: cards for module in modules if (cards := list(_generate_cards(module, data)))}


def _generate_cards(module: ModuleType, data: ReportData) -> Iterator[Card]:
    if hasattr(module, "generate_task_cards"):
        for task in data.tasks:
            for card in module.generate_task_cards(task):
                yield replace(card, key=f"{task.name}-{card.key}", caption=task.caption)
    if hasattr(module, "generate_cards"):
        yield from module.generate_cards(data)
