"""Pruning old runs to the recipe's `history` limits."""

from datetime import date
from pathlib import Path

from basketry.publish import layout
from basketry.publish.files import list_files, sync_paths
from basketry.publish.history import RunHistory
from basketry.publish.run import PRUNED_MARKER, Run
from basketry.recipe import History

# Days after a run's horizon for which its lists are kept while it has no outcomes.
OUTCOME_GRACE_DAYS = 14
_KEPT_FOR_OUTCOMES = (layout.LISTS, layout.BASELINE_LISTS, layout.FORECASTS)
_PERMANENT = (
    layout.RECORD,
    layout.RECIPE,
    *layout.OUTCOME_FILES,
    layout.METRICS,
    layout.PUBLISHED_RECORD,
    f"{layout.EVIDENCE}/leaderboard.parquet",
    f"{layout.EVIDENCE}/metrics.parquet",
    PRUNED_MARKER,
)


def prune_runs(history: RunHistory, limits: History) -> None:
    """The current run is always kept. Unpublished runs are counted apart, so they displace no rollback target."""
    runs, current = history.list_runs(), history.get_current_run()
    for superseded in set(history.runs_directory.glob(f"*/{layout.RECORD}")):
        if all(superseded.parent != run.directory for run in runs):
            history.remove_directory(superseded.parent)
    awaiting_ids = _find_runs_awaiting_outcomes(runs)
    sizes_by_inode: dict[int, int] = {}
    counts = {True: 0, False: 0}
    for run in sorted(runs, key=lambda run: (run != current, not run.is_published)):
        paths = list_files(run.directory)
        if not run.is_pruned:
            sizes = {(status := (run.directory / path).stat()).st_ino: status.st_size for path in paths}
            is_within_disk = sum((sizes_by_inode | sizes).values()) <= limits.max_disk_gb * 1e9
            if run == current or (is_within_disk and counts[run.is_published] < limits.max_runs):
                counts[run.is_published] += 1
                sizes_by_inode |= sizes
                continue
            # The marker comes first, so that rollback never sees a partly deleted run as whole.
            (run.directory / PRUNED_MARKER).touch()
            sync_paths([run.directory])
        kept = (*_PERMANENT, *(_KEPT_FOR_OUTCOMES if run.run_id in awaiting_ids else ()))
        _remove_files(run.directory, [path for path in paths if not any(map(path.is_relative_to, kept))])


def _find_runs_awaiting_outcomes(runs: list[Run]) -> set[str]:
    """For each as_of day, the last published run, until it has outcomes or its grace period ends."""
    by_day = {
        date.fromisoformat(run.settings["as_of"]): run
        for run in reversed(runs)
        if run.is_published and run.settings.get("as_of")
    }
    latest_day = max(by_day, key=lambda day: by_day[day].sequence, default=date.min)
    return {
        run.run_id
        for day, run in by_day.items()
        if not (run.directory / layout.OUTCOMES).exists()
        and (latest_day - day).days <= run.settings.get("horizon_days", 0) + OUTCOME_GRACE_DAYS
    }


def _remove_files(directory: Path, paths: list[Path]) -> None:
    for path in paths:
        (directory / path).unlink()
    for parent in sorted({directory / parent for path in paths for parent in path.parents}, reverse=True):
        if not any(parent.iterdir()):
            parent.rmdir()
