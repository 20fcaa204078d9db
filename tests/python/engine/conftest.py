import pytest
from engine_inputs import ALL_TASKS_RECIPE, create_inputs

from replay import Replay


@pytest.fixture(scope="session")
def all_tasks():
    """The features, SQL strategies and live lists of every task and extra, without rankers. Tests only read it."""
    replay = Replay.create(ALL_TASKS_RECIPE, **create_inputs()).build_features()
    return replay.build("recommendations", "backtest_lists")
