"""Which strategy validation, or the recipe, chooses."""

import pytest

from basketry.errors import UsageError
from basketry.training.choices import choose_strategies
from basketry.training.model import Model, TaskModel
from replay import Replay

NOISY_LEADS, CLEAR_LEADS = [0.5, -0.4] * 20, [0.06, 0.04] * 20
BASELINE = "decayed_frequency"


@pytest.fixture(scope="module")
def replay():
    return Replay.create(lists=[{"task": "cart", "list": "top", "is_set": False}])


def choose_strategy(replay, rival, leads, pinned=None, is_gated=False):
    scores = {"ensemble": [0.5] * len(leads), rival: [0.5 + lead for lead in leads]}
    keys = {name: {"task": "cart", "list": "top", "strategy": name} for name in scores}
    results = [
        keys[name] | {"query_id": index, "user_key": index, "fold": "validation", "numerator": value}
        for name, values in scores.items()
        for index, value in enumerate(values)
    ]
    board = [keys[name] | {"validation": sum(scores[name]), "is_baseline": name == BASELINE} for name in scores]
    replay.set_rows("scored_strategies", [keys[name] for name in scores if name != BASELINE])
    replay.set_rows("query_results", results)
    replay.set_rows("leaderboard", board)
    model = Model({}, [], {}, [], {"cart": TaskModel()})
    choose_strategies(replay, model, pinned, is_gated)
    return model.tasks["cart"].choices["top"]


@pytest.mark.parametrize(
    ("rival", "leads", "is_gated", "expected"),
    [
        ("lightgbm", NOISY_LEADS, False, "ensemble"),
        ("lightgbm", CLEAR_LEADS, False, "lightgbm"),
        (BASELINE, NOISY_LEADS, False, BASELINE),
        (BASELINE, [0.0] * 40, False, BASELINE),
        ("gated_ensemble", NOISY_LEADS, False, "ensemble"),
        ("gated_ensemble", CLEAR_LEADS, False, "gated_ensemble"),
        ("gated_ensemble", [-0.1] * 40, True, "gated_ensemble"),
    ],
)
def test_trained_strategy_displaces_ensemble_only_with_clear_lead(replay, rival, leads, is_gated, expected):
    assert choose_strategy(replay, rival, leads, is_gated=is_gated) == expected


@pytest.mark.parametrize("pinned", [BASELINE, {"top": BASELINE}])
def test_pinned_strategy_overrides_validation(replay, pinned):
    assert choose_strategy(replay, BASELINE, [-0.1] * 40, pinned) == BASELINE


@pytest.mark.parametrize(
    ("pinned", "message"), [("markov", "It evaluated: ensemble, lightgbm"), ({"tpo": "ensemble"}, "for the list tpo")]
)
def test_unknown_pinned_strategy_is_refused(replay, pinned, message):
    with pytest.raises(UsageError, match=message):
        choose_strategy(replay, "lightgbm", CLEAR_LEADS, pinned)
