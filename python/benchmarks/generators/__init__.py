"""Invented data in the layouts of the public downloads. Scale 1.0 is the download's own size."""

from collections.abc import Callable
from pathlib import Path

from benchmarks.generators import hm, instacart, otto

GENERATORS: dict[str, Callable[[Path, float, int], None]] = {
    "instacart": instacart.generate,
    "hm": hm.generate,
    "otto": otto.generate,
}
