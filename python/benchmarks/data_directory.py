"""Where the benchmarks keep generated downloads between runs, and their workspaces during one."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.generators import GENERATORS
from benchmarks.harness import measure_function
from benchmarks.results import format_gigabytes

FULL_SIZE_BYTES = {"instacart": 0.7e9, "hm": 3.9e9, "otto": 11.2e9}


class DataDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.path.mkdir(parents=True, exist_ok=True)

    def get_download(self, name: str, scale: float) -> Path:
        """The directory of a generated download, which is there whole or not at all."""
        directory = self.path / f"{name}-{scale:g}"
        if not directory.exists():
            # As much again is left for the workspace that reads it.
            needed, free = 2 * FULL_SIZE_BYTES[name] * scale, shutil.disk_usage(self.path).free
            if needed > free:
                raise SystemExit(
                    f"{directory.name} needs {format_gigabytes(needed)} of disk, and {self.path} has "
                    f"{format_gigabytes(free)} free. Delete downloads there, or choose another --data or a smaller "
                    "--scale."
                )
            print(f"Generating {directory}", file=sys.stderr)
            with self.create_scratch_directory() as partial:
                # In a process of its own, so that this one holds no memory while others are measured.
                measure_function(GENERATORS[name], partial / name, scale, 0)
                (partial / name).rename(directory)
        return directory

    @contextmanager
    def create_scratch_directory(self) -> Iterator[Path]:
        """A directory that is deleted afterwards. The system's own temporary directory is often small, or in memory."""
        with tempfile.TemporaryDirectory(dir=self.path, prefix="scratch-") as name:
            yield Path(name)
