"""Making an earlier run current again."""

from contextlib import closing

from basketry.errors import UsageError
from basketry.publish.database import write_destination
from basketry.publish.files import copy_permissions
from basketry.publish.guards import check_rollback_target
from basketry.publish.reader import WorkspaceReader
from basketry.publish.run import Run
from basketry.publish.staging import open_transaction


def roll_back(reader: WorkspaceReader, run_id: str | None) -> Run:
    """Switch to `run_id`, or to the newest retained run before the current one. The recipe and warehouse stay."""
    reader.get_published_run()
    with open_transaction(reader.directory) as staging:
        target = _find_target(staging.history.list_runs(), reader.get_published_run(), run_id)
        with closing(reader.connect(attach=False)) as warehouse:
            check_rollback_target(warehouse, reader.read_recipe(), target)
            write_destination(warehouse, reader.read_recipe(), target, reader.directory)
        for path in target.list_mirrored_files():
            if (reader.directory / path).is_file():
                copy_permissions(reader.directory / path, target.directory / path)
        return staging.history.switch_to(target)


def _find_target(runs: list[Run], current: Run, run_id: str | None) -> Run:
    if run_id is None:
        for run in runs:
            if run.sequence < current.sequence and run.is_published and not run.is_pruned:
                return run
        raise UsageError(f"No run before the current run {current.run_id} is retained. See `basketry runs`.")
    target = next((run for run in runs if run.run_id == run_id), None)
    if target is None:
        raise UsageError(f'There is no run "{run_id}". `basketry runs` lists the ids.')
    if target.is_pruned:
        raise UsageError(f"The run {run_id} was pruned by history.max_runs or history.max_disk_gb.")
    if not target.is_published:
        raise UsageError(f"The run {run_id} was never published, so it has no lists.")
    return target
