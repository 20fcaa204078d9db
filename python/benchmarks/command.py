"""Basketry as a benchmark meets it: through its command line and its published files."""

import json
import sysconfig
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.harness import Measurement, measure_command


def run_basketry(*arguments: str | Path) -> Measurement[str]:
    return measure_command([Path(sysconfig.get_path("scripts")) / "basketry", *arguments])


def run_to_submission(download: Path, workspace: Path, *options: str) -> Measurement[Path]:
    """The whole job, from a download's files to its Kaggle file, which is the result."""
    submission = workspace / "submission.csv"
    run = run_basketry("run", download, "--out", workspace, *options)
    export = run_basketry("export", "--format", "kaggle", "--out", workspace, "--to", submission)
    return Measurement(submission, run.seconds + export.seconds, max(run.peak_bytes, export.peak_bytes))


def read_run_record(workspace: Path) -> dict[str, Any]:
    return dict(json.loads((workspace / "published" / "run.json").read_text(encoding="utf-8")))


def read_published_list(workspace: Path, list_name: str) -> pd.DataFrame:
    return pd.read_parquet(
        workspace / "published" / "recommendations.parquet",
        columns=["user_id", "product_id", "rank"],
        filters=[("list", "==", list_name)],
    )
