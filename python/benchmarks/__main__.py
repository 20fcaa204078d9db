import argparse
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from benchmarks import (
    covisitation,
    databases,
    expected_f1,
    feature_tables,
    latency,
    rules,
    serving,
    trees,
    two_stage,
    whole_job,
)
from benchmarks.data_directory import DataDirectory
from benchmarks.results import Comparison, Cost, Figure, describe_hardware, format_results

Benchmark = Callable[[float, DataDirectory], Iterable[Comparison | Cost | Figure]]


def _list_benchmarks(workspace: Path | None, baseline: Path | None = None) -> dict[str, Benchmark]:
    return {
        "feature_tables": feature_tables.run_benchmark,
        "rules": rules.run_benchmark,
        "covisitation": covisitation.run_benchmark,
        "trees": trees.run_benchmark,
        "databases": databases.run_benchmark,
        "expected_f1": expected_f1.run_benchmark,
        "two_stage": two_stage.run_benchmark,
        "latency": partial(latency.run_benchmark, workspace=workspace),
        "serving:real": partial(serving.run_grocery, workspace=workspace, baseline=baseline),
        **{f"serving:{name}": partial(serving.run_catalogue, name) for name in ("hm", "otto")},
        "serving:reloads": serving.run_reloads,
        **{f"whole_job:{name}": partial(whole_job.run_benchmark, name) for name in whole_job.TITLES},
        "whole_job:low_memory": whole_job.run_in_low_memory,
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description="Basketry's speed and memory, beside its peers."
    )
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"{', '.join(_list_benchmarks(None))}, serving or whole_job (default: all)",
    )
    add("--scale", type=float, default=1.0, help="a share of each benchmark's full size (default: 1)")
    add("--data", type=Path, default=Path("scratch/bench"), help="keeps generated data (default: %(default)s)")
    add("--workspace", type=Path, help="for latency and serving:real: a finished workspace, which is left as it is")
    add("--baseline", type=Path, help="for serving:real: the Python interpreter of another release of Basketry")
    options = parser.parse_args()
    if not options.scale > 0:
        parser.error("--scale must be above 0")
    if options.workspace and not (options.workspace / "published" / "run.json").exists():
        parser.error(f"{options.workspace} holds no finished run")
    benchmarks = _list_benchmarks(options.workspace, options.baseline)
    chosen: list[Benchmark] = []
    for name in options.names or benchmarks:
        matches = [benchmark for known, benchmark in benchmarks.items() if name in (known, known.partition(":")[0])]
        if not matches:
            parser.error(f'there is no benchmark "{name}". Choose from {", ".join(benchmarks)}')
        chosen += matches

    data = DataDirectory(options.data)
    print(f"Generated data unless a row names its own, at scale {options.scale:g}. {describe_hardware()}.", flush=True)
    for line in format_results(result for benchmark in chosen for result in benchmark(options.scale, data)):
        print(line, flush=True)


if __name__ == "__main__":
    main()
