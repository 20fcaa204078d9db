"""Choosing each list's strategy and thresholds on validation."""

from collections.abc import Mapping

from basketry.errors import UsageError
from basketry.training.model import ENSEMBLE, GATED_ENSEMBLE, Model
from basketry.training.scoring import EXPECTED_F1
from basketry.warehouse import Warehouse

# A single ranker or the gate must lead the ensemble by this many standard errors: a smaller lead is mostly chance.
_MIN_STANDARD_ERRORS = 2


def choose_due_threshold(warehouse: Warehouse, model: Model) -> None:
    """The threshold with the highest F1 on validation, among reminders that the rules allow."""
    best = warehouse.fetch_rows("""
        select task, threshold from due_curve, scored_strategies
        where fold = 'validation' and list = 'due' and f1 > 0 order by f1 desc, threshold desc limit 1
    """)
    for task, threshold in best:
        model.tasks[task].thresholds["due"] = threshold


def choose_strategies(
    warehouse: Warehouse, model: Model, pinned: str | Mapping[str, str] | None, is_gated: bool
) -> None:
    """Give each list the pinned strategy, or else the best on validation. A tie goes to the baseline."""
    board = warehouse.fetch_rows(f"""
        with leads as (
            select others.task, others.list, others.strategy, others.user_key,
                sum(others.numerator - ensemble.numerator) as lead
            from query_results as others
            inner join query_results as ensemble using (query_id, list)
            where ensemble.strategy = '{ENSEMBLE}' and ensemble.fold = 'validation' and others.strategy != '{ENSEMBLE}'
            group by all
        ),
        unproven as (
            select task, list, strategy from leads semi join scored_strategies using (task, list, strategy)
            group by all having sum(lead) <= {_MIN_STANDARD_ERRORS} * sqrt(sum(lead * lead))
        )
        select task, list, strategy, is_set, unproven.task is null as is_proven
        from leaderboard
        inner join (select task, list, is_set from lists) using (task, list)
        left join unproven using (task, list, strategy)
        where validation is not null
        order by validation desc, is_baseline desc, strategy
    """)
    available: dict[tuple[str, str], list[str]] = {}
    for task, name, strategy, is_set, is_proven in board:
        available.setdefault((task, name), []).append(strategy)
        # Validation overrates the threshold that was tuned on it. The expected-F1 set needs no tuning.
        if strategy == EXPECTED_F1 or (is_gated and strategy == GATED_ENSEMBLE):
            model.tasks[task].choices[name] = strategy
        elif is_proven and not is_set:
            model.tasks[task].choices.setdefault(name, strategy)
    _pin_strategies(model, pinned, available)


def _pin_strategies(
    model: Model, pinned: str | Mapping[str, str] | None, available: Mapping[tuple[str, str], list[str]]
) -> None:
    """One name pins every list that has that strategy; a mapping pins the lists that it names."""
    for requested_list, strategy in ({None: pinned} if isinstance(pinned, str) else pinned or {}).items():
        keys = [key for key in available if requested_list in (None, key[1]) and key[1] != "due"]
        matches = [key for key in keys if strategy in available[key]]
        if not matches:
            names = sorted({name for key in keys for name in available[key]})
            raise UsageError(
                f'training.strategy is "{strategy}"{f" for the list {requested_list}" if requested_list else ""}, '
                f"which the backtest didn't evaluate. It evaluated: {', '.join(names) or 'nothing for that list'}."
            )
        for task, name in matches:
            model.tasks[task].choices[name] = strategy


def describe_fallbacks(warehouse: Warehouse, model: Model) -> list[str]:
    """A message for each list that has no ranker."""
    return [
        f"{task}: too few past purchases or events to train a ranker for the list {name}, so it comes from {strategy}."
        for task, name, head, strategy in warehouse.fetch_rows(
            "select task, list, head, strategy from lists inner join published_strategies using (task, list) "
            "order by task, list_number"
        )
        if head not in model.tasks[task].heads
    ]


def write_choices(warehouse: Warehouse, model: Model) -> None:
    rows = [
        (task, name, task_model.choices.get(name), task_model.thresholds.get(name))
        for task, task_model in model.tasks.items()
        for name in sorted(task_model.choices.keys() | task_model.thresholds.keys())
    ]
    warehouse.delete_rows("choices")
    warehouse.insert_rows("choices", rows)
