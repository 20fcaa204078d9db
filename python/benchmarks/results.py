"""What the benchmarks find, and how it is written in Markdown."""

import contextlib
import os
import platform
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import psutil

from benchmarks.harness import Measurement


@dataclass(frozen=True)
class Comparison:
    """One piece of work, done by Basketry and by a peer."""

    work: str
    peer: str
    ours: Measurement[Any]
    theirs: Measurement[Any]
    note: str = ""

    @property
    def ratio(self) -> float:
        """How many times faster Basketry was."""
        return self.theirs.seconds / self.ours.seconds


@dataclass(frozen=True)
class Cost:
    """A piece of work that has no peer."""

    work: str
    ours: Measurement[Any]
    note: str = ""


@dataclass(frozen=True)
class Figure:
    """A result that is not a time and a peak."""

    subject: str
    measure: str
    value: str


HEADERS = {
    Figure: ["Data", "Measure", "Result"],
    Comparison: ["Work", "Peer", "Our time", "Peer's time", "Speed-up", "Our peak", "Peer's peak", "Note"],
    Cost: ["Work", "Time", "Peak", "Note"],
}


def format_results(results: Iterable[Comparison | Cost | Figure]) -> Iterator[str]:
    """Markdown for each result as it arrives, with a new table wherever the columns change."""
    for kind, alike in groupby(results, type):
        yield f"\n{format_table(HEADERS[kind], [])}"
        for result in alike:
            if isinstance(result, Figure):
                yield _format_row([result.subject, result.measure, result.value])
                continue
            yield _format_row(_format_cost(result) if isinstance(result, Cost) else _format_comparison(result))


def _format_comparison(row: Comparison) -> list[str]:
    times = format_duration(row.ours.seconds), format_duration(row.theirs.seconds)
    peaks = format_gigabytes(row.ours.peak_bytes), format_gigabytes(row.theirs.peak_bytes)
    return [row.work, row.peer, *times, f"{row.ratio:.1f}x", *peaks, row.note]


def _format_cost(row: Cost) -> list[str]:
    return [row.work, format_duration(row.ours.seconds), format_gigabytes(row.ours.peak_bytes), row.note]


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(map(_format_row, [header, ["---"] * len(header), *rows]))


def describe_hardware() -> str:
    """Describe the machine, to print beside any measured figure."""
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                processor = line.partition(":")[2].strip()
    return (
        f"{processor}, {os.cpu_count()} logical cores, {format_gigabytes(psutil.virtual_memory().total)} of memory, "
        f"{platform.system()}, Python {platform.python_version()}"
    )


def format_duration(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:,.{2 if seconds < 10 else 1}f} s"


def format_breakdown(seconds: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {format_duration(part)}" for name, part in seconds.items())


def format_gigabytes(size_bytes: float) -> str:
    return f"{size_bytes / 1e9:.2f} GB"


def _format_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
