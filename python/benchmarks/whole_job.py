"""From a download's files to its Kaggle file: time by stage, growth with the data, and peak memory."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.command import read_run_record, run_to_submission
from benchmarks.data_directory import DataDirectory
from benchmarks.results import Cost, format_breakdown

TITLES = {"instacart": "Instacart", "hm": "H&M", "otto": "OTTO"}
LOW_MEMORY_SETTING = "memory_gb: 4"


def run_benchmark(name: str, scale: float, data: DataDirectory) -> Iterator[Cost]:
    tenth = _measure_job(name, scale / 10, data)
    yield tenth
    full = _measure_job(name, scale, data)
    yield replace(full, note=f"{full.ours.seconds / tenth.ours.seconds:.1f}x the time of a tenth. {full.note}")


def run_in_low_memory(scale: float, data: DataDirectory) -> Iterator[Cost]:
    job = _measure_job("instacart", scale, data, LOW_MEMORY_SETTING)
    yield replace(job, work=f"{job.work}, with `{LOW_MEMORY_SETTING}`")


def _measure_job(name: str, scale: float, data: DataDirectory, recipe: str = "") -> Cost:
    download = data.get_download(name, scale)
    with data.create_scratch_directory() as workspace:
        if recipe:
            (workspace / "basketry.yml").write_text(f"{recipe}\n", encoding="utf-8")
        job = run_to_submission(download, workspace)
        record = read_run_record(workspace)
    stages = record["seconds"] | {"start-up, saving and export": job.seconds - sum(record["seconds"].values())}
    work = f"The whole job at {scale:g} of {TITLES[name]}'s size, {record['row_counts']['events']:,} events"
    return Cost(work, job, format_breakdown(stages))
