"""Runs a peer in a process of its own, timing only its work on tables that are already in memory."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.harness import Measurement, measure_part, time_call


def measure_peer(module: str, inputs: Mapping[str, Path], plan: Mapping[str, Any]) -> Measurement[dict[str, Path]]:
    """The module has `read_table(path)` and `compute_tables(plan, **inputs)`. Returns each table's Parquet file."""
    return measure_part(_run_peer, module, inputs, plan)


def _run_peer(module: str, inputs: Mapping[str, Path], plan: Mapping[str, Any]) -> tuple[dict[str, Path], float]:
    peer = import_module(f"{__package__}.{module}")
    frames = {name: peer.read_table(path) for name, path in inputs.items()}
    tables, seconds = time_call(lambda: peer.compute_tables(plan, **frames))
    paths = {name: next(iter(inputs.values())).with_name(f"{module}_{name}.parquet") for name in tables}
    for name, table in tables.items():
        (getattr(table, "write_parquet", None) or table.to_parquet)(paths[name])
    return paths, seconds
