"""Scoring one run's published lists against later orders, with the backtest's metric models."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from basketry.outcomes.baselines import MAX_BASELINE_USERS, SCORED_TASKS
from basketry.outcomes.models import ModelOverrides, open_overrides
from basketry.publish.layout import BASELINE_LISTS, LISTS
from basketry.publish.run import Run
from basketry.warehouse import Warehouse, format_parquet_scan, quote_literal

_EPOCH = date(1970, 1, 1)
# If the input's past has changed since the run, a listed product may no longer be among the list's labels.
_CLEAR_HITS_OUT_OF_SCOPE = """
    update run_backtest_lists set is_hit = false
    from run_lists as lists
    where run_backtest_lists.list = lists.list
        and metric != 'precision' and scope != 'all' and is_repeat = (scope = 'new')
"""
# In a large shop the baseline is measured on the sample of users that it was stored for.
_DELETE_UNSAMPLED = """
    delete from run_query_metrics
    where strategy = 'baseline' and query_id not in (select query_id from run_list_entries where strategy = 'baseline')
"""
# These grow with the number of users, so a sample's value is not comparable.
_DELETE_SIZE_METRICS = (
    "delete from run_metrics where strategy = 'baseline' and metric in ('coverage', 'reminders_per_period')"
)


@dataclass(frozen=True)
class Period:
    """The days that a run's lists were for. Both bounds are inclusive."""

    starts_on: date
    ends_on: date

    @property
    def day_numbers(self) -> tuple[int, int]:
        return (self.starts_on - _EPOCH).days, (self.ends_on - _EPOCH).days


def list_scored_tasks(run: Run) -> list[str]:
    """Records of format version 1 name their one task in `settings`."""
    return [task for task in SCORED_TASKS if task in (run.tasks or [run.settings.get("task", "")])]


def get_period(run: Run) -> Period | None:
    """None for a run that can have no outcomes."""
    if not (run.is_published and run.settings.get("as_of") and list_scored_tasks(run)):
        return None
    starts_on = date.fromisoformat(run.settings["as_of"])
    return Period(starts_on, starts_on + timedelta(run.settings["horizon_days"] - 1))


def get_experiment_key(run: Run) -> tuple[str, float]:
    """The salt and the control share, which together fix the assignment."""
    return run.settings.get("experiment_salt", "control"), run.settings.get("control_share") or 0


def score_run(
    warehouse: Warehouse, run: Run, period: Period, purchase_count: int, outcomes_path: Path, calibration_path: Path
) -> bool:
    """Write both files, unless none of the run's users has a purchase in `period`. Returns whether it did."""
    salt, control_share = get_experiment_key(run)
    group = "case fold when 'test' then 'treated' else 'control' end" if control_share else "null::varchar"
    keys = f"{quote_literal(run.run_id)} as run_id, task, date '{period.starts_on}' as starts_on"
    outcomes, calibrations = [], []
    with open_overrides(warehouse) as models:
        cursor = models.cursor
        models.override(
            "settings",
            f"""select {run.settings["list_size"]} as list_size, {control_share}::double as control_share,
                {quote_literal(salt)} as experiment_salt""",
        )
        models.rebuild("user_assignments", kind="view")
        for task in list_scored_tasks(run):
            if not _override_inputs(models, run, task, period):
                continue
            _build_metrics(models)
            outcomes.append(f"from run_outcomes_{task}")
            models.override(
                f"outcomes_{task}",
                f"""
                select {keys}, list, metric, k, {group} as experiment_group,
                    max(value) filter (where strategy != 'baseline') as value,
                    max(queries) filter (where strategy != 'baseline') as queries,
                    max(value) filter (where strategy = 'baseline') as baseline_value,
                    max(baseline) filter (where strategy = 'baseline') as baseline,
                    date '{period.ends_on}' as ends_on, {purchase_count} as purchase_count
                from run_metrics left join (select list, baseline from run_lists) using (list)
                group by all having count(*) filter (where strategy != 'baseline') > 0
                """,
            )
            calibrations.append(f"from run_calibration_{task}")
            columns = "bin_start, products, mean_probability, observed_rate"
            models.override(f"calibration_{task}", f"select {keys}, {columns} from run_calibration")
        if outcomes:
            cursor.write_parquet(" union all ".join(outcomes), outcomes_path)
            cursor.write_parquet(" union all ".join(calibrations), calibration_path)
    return bool(outcomes)


def _build_metrics(models: ModelOverrides) -> None:
    cursor = models.cursor
    is_sampled = cursor.fetch_scalar("select count(*) from run_recipients where not is_control") > MAX_BASELINE_USERS
    models.rebuild("label_counts", "backtest_lists")
    cursor.execute(_CLEAR_HITS_OUT_OF_SCOPE)
    models.rebuild("query_metrics")
    if is_sampled:
        cursor.execute(_DELETE_UNSAMPLED)
    models.rebuild("query_results", "calibration", "metrics")
    if is_sampled:
        cursor.execute(_DELETE_SIZE_METRICS)


def _override_inputs(models: ModelOverrides, run: Run, task: str, period: Period) -> bool:
    """Replace the parents of the metric models with the run's lists and later orders. Returns whether any exist."""
    cursor, (first_day, last_day) = models.cursor, period.day_numbers
    cursor.execute(
        f"set variable task = '{task}'; set variable first_day = {first_day}; set variable last_day = {last_day}"
    )
    scan = format_parquet_scan(run.directory / LISTS)
    task_filter = f"and task = '{task}'" if "task" in cursor.get_column_types(scan) else ""
    models.override("published", f"from {scan} where order_id is null and session_id is null {task_filter}", "view")
    models.override("recipients", "from run_user_assignments semi join run_published using (user_id)")
    models.override_from_file("labels")
    if not cursor.fetch_scalar("select exists (from run_labels)"):
        return False
    models.override("active_tasks", f"select '{task}' as task", "view")
    models.rebuild("lists")
    models.override_from_file("held_out_queries", "probabilities")
    entries = "select user_id, list, rank, product_id, 'published' as strategy from run_published"
    strategies = "('published', null::varchar)"
    if (run.directory / BASELINE_LISTS).exists():
        baselines = f"{format_parquet_scan(run.directory / BASELINE_LISTS)} where task = '{task}'"
        entries += f" union all select user_id, list, rank, product_id, 'baseline' from {baselines}"
        strategies += ", ('baseline', 'test')"
    for name, sql in {
        "queries": "from run_held_out_queries",
        "query_index": "from run_held_out_queries",
        "list_entries": f"""select query_id, list, strategy, rank as list_rank, product_id as product_key
            from ({entries}) inner join run_held_out_queries using (user_id)""",
        "evaluated_strategies": f"""select task, list, strategy, only_fold
            from run_lists, (values {strategies}) as strategies (strategy, only_fold) where not is_set""",
        "catalogue": f"from range({run.record['row_counts']['catalogue']})",
        "ranker_metrics": "from ranker_metrics limit 0",
        "due_outcomes": """select *, '' as product_key, 0 as decayed_frequency, false as is_hit
            from run_held_out_queries limit 0""",
    }.items():
        models.override(name, sql, "view")
    return True
