"""Editable copies of the shared warehouses, for the states that real runs seldom reach."""

from datetime import date

import pytest

from basketry.build.project import Project
from basketry.progress import Progress
from basketry.publish.report import create_sections, write_report
from basketry.publish.report.data import ReportData
from basketry.publish.report.verdict import create_verdict
from basketry.warehouse import Warehouse
from shops import SEEDS, write_recipe

TRAINED_ON = date(2024, 2, 3)


class EditableReport:
    def __init__(self, workspace, directory):
        directory.mkdir()
        self.path = directory / "report.html"
        warehouse_path = (workspace.directory / "warehouse.duckdb").copy(directory / "warehouse.duckdb")
        self.connection = Warehouse.open_writable(warehouse_path)
        self.warehouse = self.connection.open_cursor()
        self.project = Project(self.warehouse, warehouse_path, directory, Progress(quiet=True))

    def edit(self, sql, rebuild=()):
        self.warehouse.execute(sql)
        self.project.run(rebuild)

    def create_verdict(self):
        return create_verdict(ReportData(self.warehouse, TRAINED_ON).tasks[0])

    def create_cards(self):
        sections = create_sections(ReportData(self.warehouse, TRAINED_ON))
        return {card.key: card for cards in sections.values() for card in cards}

    def write_page(self):
        write_report(self.warehouse, self.path, TRAINED_ON)
        return self.path


@pytest.fixture
def open_report(tmp_path):
    reports = []

    def open_copy(workspace):
        reports.append(EditableReport(workspace, tmp_path / f"report_{len(reports)}"))
        return reports[-1]

    yield open_copy
    for report in reports:
        report.warehouse.close()
        report.connection.close()


@pytest.fixture
def report(open_report, period_shop):
    return open_report(period_shop)


@pytest.fixture(scope="session")
def two_task_shop(get_shared_workspace):
    """The seed shop with `next_period`, and `cart` without any open cart."""

    def build(workspace, directory):
        write_recipe(workspace, training={"train_periods": 2})
        workspace.run(SEEDS / "seed_events.csv", products=SEEDS / "seed_products.csv", task=["next_period", "cart"])

    return get_shared_workspace("two_tasks", build)
