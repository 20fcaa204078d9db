"""The outcomes and experiment results that the stored runs hold."""

import glob
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from basketry.publish.layout import OUTCOME_CALIBRATION, OUTCOMES, PROVISIONAL_OUTCOMES
from basketry.publish.run import Run
from basketry.warehouse import quote_list

# Files that a command has computed and not yet committed, by the path that each will have.
type StagedFiles = Mapping[Path, Path]
_OUTCOME_COLUMNS = (
    "run_id, task, list, metric, k, value, queries, baseline, baseline_value, experiment_group, starts_on, ends_on"
)


def find_file(run: Run, names: Sequence[str], staged: StagedFiles) -> Path | None:
    """The first of these files that the run has."""
    paths = (staged.get(run.directory / name, run.directory / name) for name in names)
    return next((path for path in paths if path.exists()), None)


def format_outcomes_query(runs: Sequence[Run], staged: StagedFiles | None = None) -> str:
    scan = _format_scan(runs, (OUTCOMES, PROVISIONAL_OUTCOMES), staged or {})
    if scan is None:
        return f"select {_OUTCOME_COLUMNS.replace(',', ': null,')}: null, is_final: null limit 0"
    return f"""
        select {_OUTCOME_COLUMNS}, parse_filename(filename) = '{OUTCOMES}' as is_final from {scan}
        order by starts_on desc, run_id desc, task, list, metric, k, experiment_group desc
    """


def format_calibration_query(runs: Sequence[Run], staged: StagedFiles) -> str | None:
    scan = _format_scan(runs, [OUTCOME_CALIBRATION], staged)
    return scan and f"select * exclude (filename) from {scan} order by run_id desc, task, bin_start"


def find_experiment_results(runs: Sequence[Run]) -> list[dict[str, Any]]:
    """Those of the newest run that has any, so they outlast the experiment."""
    return next((run.record["experiment_results"] for run in runs if run.record.get("experiment_results")), [])


def _format_scan(runs: Sequence[Run], names: Sequence[str], staged: StagedFiles) -> str | None:
    paths = [glob.escape(str(path)) for run in runs if (path := find_file(run, names, staged))]
    return f"read_parquet({quote_list(paths)}, hive_partitioning = false, filename = true)" if paths else None
