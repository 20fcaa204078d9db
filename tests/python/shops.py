"""The synthetic inputs of the shared workspaces, and helpers for creating others."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
from ruamel.yaml import YAML

from basketry import Workspace

ROOT = Path(__file__).parents[2]
SEEDS = ROOT / "seeds"
HOSTILE_NAME = "</script><b>"
FORMULA_NAME = '=HYPERLINK("x") {{ 1 }}\'; --'
CUSTOM_MODEL_SQL = """
select query_id, product_key, max(quantity) as largest_quantity, sum(quantity) as total_quantity
from {{ ref('past_purchases') }}
group by all
"""
SPAGHETTI, SAUCE = "p32", "p33"
OPEN_CARTS = {
    ("u001", "pasta"): [SPAGHETTI, "p07"],
    ("stranger", "pasta"): [SPAGHETTI],
    ("u003", "empty"): [],
    ("u004", "unknown"): ["never sold", "nor this"],
}
_QUICK_PARAMETERS = {"lightgbm": {"n_estimators": 40}, "xgboost": {"n_estimators": 40}, "neural_ranker": {"epochs": 2}}


def write_recipe(workspace, **settings):
    """Write a recipe that trains quickly: four periods and a small LightGBM, unless `training` overrides them."""
    training = {"train_periods": 4, "rankers": ["lightgbm"]} | settings.get("training", {})
    parameters = {name: values for name, values in _QUICK_PARAMETERS.items() if name in training["rankers"]}
    workspace.directory.mkdir(parents=True, exist_ok=True)
    content = settings | {"training": {"parameters": parameters} | training}
    YAML(typ="safe").dump(content, workspace.directory / "basketry.yml")


def copy_workspace(workspace, directory):
    """The run history's symlinks are relative, so they resolve inside the copy."""
    shutil.copytree(workspace.directory, directory, symlinks=True)
    return Workspace(directory, quiet=True)


def read_seed_events():
    return pd.read_csv(SEEDS / "seed_events.csv", parse_dates=["occurred_at"])


def create_live_sessions(bot_events):
    start = pd.Timestamp("2024-07-01 10:00")
    steps = {
        "one event": [("0", "click", 0)],
        "equal times": [("p07", "click", 0), (SPAGHETTI, "cart", 0), ("p08", "click", 0)],
        "milliseconds": [("p07", "click", 0), ("p08", "click", 1), (SPAGHETTI, "cart", 2)],
        "unknown products": [("never sold", "click", 0), ("nor this", "click", 5000)],
    }
    rows = [
        ("u001" if name == "milliseconds" else None, name, product, event_type, start + pd.Timedelta(offset_ms, "ms"))
        for name, events in steps.items()
        for product, event_type, offset_ms in events
    ]
    sessions = pd.DataFrame(rows, columns=["user_id", "session_id", "product_id", "event_type", "occurred_at"])
    return pd.concat([sessions, bot_events.assign(occurred_at=bot_events["occurred_at"] + pd.Timedelta(days=28))])


def run_command(*command, cwd, **variables):
    """Run a program of this Python environment, and return its output. It must succeed."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path} | variables
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout
