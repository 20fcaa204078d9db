"""The CPU and memory available to this process, within the limits of its cgroup."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
_MEMORY_SHARE = 0.7
_LARGE_EVENT_COUNT = 100_000_000


def get_thread_count(root: Path = _CGROUP_ROOT, membership: Path = _CGROUP_MEMBERSHIP) -> int:
    """The usable CPUs, capped by the CPU quota of cgroup v2 or v1."""
    counts = [os.process_cpu_count() or 1]
    for directory in _list_cgroup_directories("cpu", root, membership):
        quota = _read_integers(directory, "cpu.max") or _read_integers(
            directory, "cpu.cfs_quota_us", "cpu.cfs_period_us"
        )
        if len(quota) == 2:
            counts.append(math.ceil(quota[0] / quota[1]))
    return min(counts)


def get_memory_bytes(root: Path = _CGROUP_ROOT, membership: Path = _CGROUP_MEMBERSHIP) -> int:
    """Physical memory, capped by the memory limit of cgroup v2 or v1."""
    limits = [psutil.virtual_memory().total]
    for directory in _list_cgroup_directories("memory", root, membership):
        limits += _read_integers(directory, "memory.max", "memory.limit_in_bytes")
    return min(limits)


def get_default_memory_gb(event_count: int = 0) -> float:
    return min(_MEMORY_SHARE * get_memory_bytes() / 1e9, 16 if event_count > _LARGE_EVENT_COUNT else 8)


def _list_cgroup_directories(controller: str, root: Path, membership: Path) -> Iterator[Path]:
    """The process's cgroup and its ancestors, since a limit on any of them applies."""
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            relative = Path(path.lstrip("/"))
            yield from (root / controllers / ancestor for ancestor in (relative, *relative.parents))


def _read_integers(directory: Path, *names: str) -> list[int]:
    """The non-negative integers in these files. "max" and -1 mean no limit, and are skipped."""
    paths = [directory / name for name in names if os.access(directory / name, os.R_OK)]
    return [int(word) for path in paths for word in path.read_text().split() if word.isdigit()]


THREAD_COUNT = get_thread_count()
