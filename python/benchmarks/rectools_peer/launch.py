"""Starts the RecTools script in its own environment, and exchanges files with it."""

import dataclasses
import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from benchmarks.harness import Measurement, measure_command
from benchmarks.quality.purchases import Question, Request

SCRIPT = Path(__file__).resolve().with_name("script.py")


def run_script(*arguments: str | Path) -> Measurement[str]:
    uv = os.environ.get("UV") or shutil.which("uv")
    if uv is None:
        raise SystemExit("RecTools runs in an environment that uv makes, and uv is not on PATH. Set UV to its path.")
    return measure_command([uv, "run", "--script", SCRIPT, *arguments], {"PYTHONPATH": str(SCRIPT.parents[2])})


def rectools_lists(question: Question, requests: Sequence[Request]) -> list[pd.DataFrame]:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        question.past.to_parquet(directory / "past.parquet", index=False)
        job = {
            "as_of": question.as_of.isoformat(),
            "users": question.users.tolist(),
            "requests": [dataclasses.asdict(request) for request in requests],
        }
        (directory / "job.json").write_text(json.dumps(job))
        run_script("answer", directory)
        return [pd.read_parquet(directory / f"lists_{number}.parquet") for number in range(len(requests))]
