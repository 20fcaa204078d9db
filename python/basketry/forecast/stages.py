"""The task's part of each stage. Only the stages that need LightGBM import it."""

from pathlib import Path

from basketry.build.project import Project, write_comments
from basketry.build.stages import select_result_models
from basketry.errors import InputError
from basketry.warehouse import Warehouse

DIRECTORY = "models/tasks/forecast"
# What a run records of the shop, whatever its tasks.
_RECORDED_MODELS = ("task_plans", "attribute_slots", "lists")


def build_alone(project: Project) -> None:
    """Build the forecast's features, and nothing that only lists need."""
    graph = project.graph
    selected = graph.select_upstream([*graph.select_under(DIRECTORY), *_RECORDED_MODELS, "report_overview"])
    project.run(selected - select_result_models(graph))


def check_history(warehouse: Warehouse) -> None:
    rows = warehouse.fetch_rows("select history_days, window_days from forecast_windows where fold = 'live'")
    if not rows:
        raise InputError("The task forecast needs purchases with a user id before the as-of day, and there are none.")
    history_days, forecast_days = rows[0]
    if history_days < forecast_days:
        raise InputError(
            f"The task forecast needs a history at least as long as forecast_days ({forecast_days}), and the first "
            f"purchase is {history_days} days old. Set forecast_days to at most {history_days} in basketry.yml."
        )


def train(project: Project, rankers: Path) -> None:
    """Backtest one forecaster, then save another that has learnt from the whole history."""
    from basketry.forecast.model import Forecaster

    warehouse = project.warehouse
    project.progress.step("forecast: training")
    if warehouse.fetch_rows("from forecast_windows where fold = 'test'"):
        Forecaster.fit(warehouse, "backtest").write_scores(warehouse, "backtest")
    Forecaster.fit(warehouse, "live").save(rankers)


def write_leaderboard_alone(project: Project) -> None:
    graph = project.graph
    project.run(graph.select_under(DIRECTORY) & select_result_models(graph) - {"user_forecasts"})
    node = graph.nodes["leaderboard"]
    project.warehouse.execute(f"create table {node.relation} as from forecast_leaderboard")
    write_comments(project.warehouse, node)


def score(project: Project, rankers: Path) -> None:
    from basketry.forecast.model import Forecaster

    project.progress.step("forecast: scoring the users")
    Forecaster.load(rankers).write_scores(project.warehouse, "live")
    project.run({"user_forecasts"})
