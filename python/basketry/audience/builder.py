"""Training the audience model and scoring with it, on the SQL models in `models/tasks/audience`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from basketry.build.project import Project
from basketry.errors import UsageError
from basketry.resources import THREAD_COUNT
from basketry.training.calibration import Calibrator, sigmoid
from basketry.training.model import Head, Member, Model, TaskModel
from basketry.training.rankers import Frame, create_ranker
from basketry.training.rankers.frame import Floats
from basketry.warehouse import Warehouse, quote_list

DIRECTORY = "models/tasks/audience"
_KEYS = ("window_id", "product_key", "user_key")
_RANKER_PARAMETERS: dict[str, dict[str, Any]] = {
    "lightgbm": {"n_estimators": 120, "learning_rate": 0.08, "num_leaves": 12, "feature_fraction": 0.4},
    "neural": {"batch_size": 256},
}
_MIN_POSITIVES = 20


class ShortHistoryError(UsageError):
    """The shop has too few first purchases to train on."""


def train_model(project: Project) -> Model:
    """Backtest on the latest past window into `audience_metrics`, then fit to every window."""
    warehouse = project.warehouse
    build_features(project, [(False, None, None)])
    features = [name for name in warehouse.get_column_types("audience_features") if name not in _KEYS]
    rows = warehouse.fetch_arrays(
        f"from audience_features natural join audience_pairs order by {', '.join(_KEYS)}",
    )
    matrix, is_test = _stack_columns(rows, features), rows["window_id"] == 1
    head = _fit_head(rows, matrix, np.ones(len(matrix), bool))
    if head is None:
        raise ShortHistoryError(
            f"An audience needs at least {_MIN_POSITIVES} past cases each of a known user buying a product for the "
            "first time and of one not doing so, and the history has fewer."
        )
    if backtest_head := _fit_head(rows, matrix, ~is_test):
        _write_scores(warehouse, backtest_head, {key: rows[key][is_test] for key in _KEYS}, matrix[is_test])
    project.run({"audience_metrics"})
    context = {
        "window_days": warehouse.fetch_scalar("select max(window_days) from audience_windows"),
        "metrics": warehouse.fetch_records("from audience_metrics order by kind"),
    }
    return Model(context, [], {}, [], {"audience": TaskModel(features, {"first_purchase": head})})


def find_products(warehouse: Warehouse, product_ids: Sequence[str]) -> tuple[list[int], list[str]]:
    """The keys of the products that may have an audience, and a message for each other product."""
    rows = warehouse.fetch_rows(f"""
        select product_id, product_key,
            product_key in (select product_key from ineligible_products where snapshot_id = 0)
        from catalogue where product_id in (select unnest({quote_list(product_ids)}))
    """)
    keys = {product_id: key for product_id, key, is_ineligible in rows if not is_ineligible}
    known = {row[0] for row in rows}
    return sorted(keys.values()), [
        f'The product "{product_id}" has no audience: '
        + (
            "it is unavailable, blocked, not merchandise, or unsold for longer than rules.unsold_days."
            if product_id in known
            else "it is in neither the events nor the products file."
        )
        for product_id in product_ids
        if product_id not in keys
    ]


def write_audiences(project: Project, model: Model, product_keys: Sequence[int], size: int) -> None:
    """Build the table `audiences`."""
    build_features(project, [(True, key, size) for key in product_keys])
    task = model.tasks["audience"]
    reader = project.warehouse.open_cursor()
    try:
        for batch in reader.stream_batches("from audience_features"):
            rows = {name: batch[name].to_numpy(zero_copy_only=False) for name in batch.column_names}
            _write_scores(project.warehouse, task.heads["first_purchase"], rows, _stack_columns(rows, task.features))
    finally:
        reader.close()
    project.run({"audiences"})


def write_recipe_audiences(project: Project, product_ids: Sequence[str], size: int) -> bool:
    """A run's audiences. A product that sold out, or a short history, is reported and doesn't fail the run."""
    product_keys, problems = find_products(project.warehouse, product_ids)
    try:
        write_audiences(project, train_model(project), product_keys, size)
    except ShortHistoryError as error:
        project.progress.say(str(error))
        return False
    for message in problems:
        project.progress.say(message)
    return True


def build_features(project: Project, requests: Sequence[tuple[bool, int | None, int | None]]) -> None:
    project.warehouse.delete_rows("audience_scores")
    project.warehouse.delete_rows("audience_requests")
    project.warehouse.insert_rows("audience_requests", requests)
    project.run(project.graph.select_under(DIRECTORY) - {"audiences", "audience_metrics"})


def _stack_columns(rows: dict[str, Any], names: Sequence[str]) -> Floats:
    return np.array([rows[name] for name in names], np.float32).T


def _fit_head(rows: dict[str, Any], matrix: Floats, is_selected: Any) -> Head | None:
    groups = rows["window_id"].astype(np.int64) << 32 | rows["product_key"]
    frame = Frame(matrix, rows["label"], groups, rows["user_key"].astype(np.int64)).select_rows(is_selected)
    if min(frame.labels.sum(), len(frame) - frame.labels.sum()) < _MIN_POSITIVES:
        return None
    members = {}
    for name, parameters in _RANKER_PARAMETERS.items():
        ranker = create_ranker(name, THREAD_COUNT, parameters)
        ranker.fit(frame)
        calibrator = Calibrator.fit(ranker.score(frame.features), frame.labels, rows["weight"][is_selected])
        members[name] = Member(ranker, calibrator)
    return Head(members)


def _write_scores(warehouse: Warehouse, head: Head, rows: dict[str, Any], matrix: Floats) -> None:
    log_odds = np.mean([member.predict_log_odds(matrix) for member in head.members.values()], axis=0)
    columns = {"product_key": rows["product_key"], "user_key": rows["user_key"], "probability": sigmoid(log_odds)}
    warehouse.append_rows("audience_scores", columns)
