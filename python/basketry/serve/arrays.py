"""The files of a run's `serving/` directory. They are memory-mapped, so processes share their pages."""

import json
import mmap
from bisect import bisect_left
from collections.abc import Iterable
from hashlib import md5
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MANIFEST = "manifest.json"
FORMAT_VERSION = 1
# An id is stored as two parts of its MD5 digest, each of this many hexadecimal digits.
DIGEST_DIGITS = 15

type Keys = NDArray[np.int32]


class Rows(NamedTuple):
    """Ascending keys and a row of values for each. Without keys, the row index is the key."""

    keys: Keys | None
    values: NDArray[Any]


class Table:
    """Rows in compressed sparse row form: each owner, such as a profile, has one range of rows, sorted by key.

    A dense table has no owners and one row for each key. NaN stands for null.
    """

    def __init__(self, directory: Path, name: str, entry: dict[str, Any]) -> None:
        self.owner: str | None = entry["owner"]
        self.columns = {column: index for index, column in enumerate(entry["columns"])}
        self.offsets = map_file(directory / f"{name}.offsets", "int64")
        self.keys = map_file(directory / f"{name}.keys", entry["key_type"])
        self.values = map_file(directory / f"{name}.values", entry["value_type"]).reshape(
            entry["row_count"], len(self.columns)
        )

    def get_rows(self, owner: int) -> tuple[Keys, NDArray[Any]]:
        start, stop = self.offsets[owner : owner + 2].tolist() if owner + 1 < len(self.offsets) else (0, 0)
        return self.keys[start:stop], self.values[start:stop]

    def find_ids(self, ids: Iterable[str]) -> list[int]:
        """In a table of digests, the row of each id, or -1."""
        keys, values, rows = self.keys.data, self.values.data, []
        for digest in map(hash_text, ids):
            row = bisect_left(keys, int(digest[:DIGEST_DIGITS], 16))
            rows.append(row if row < len(keys) and values[row, 0] == int(digest[-DIGEST_DIGITS:], 16) else -1)
        return rows

    def get_id_values(self, ids: Iterable[str]) -> Keys:
        """In a table of digests, the value of each id, or 0."""
        return np.array([self.values.item(row, 1) if row >= 0 else 0 for row in self.find_ids(ids)], np.int32)


class Strings:
    def __init__(self, directory: Path, name: str) -> None:
        self._offsets = map_file(directory / f"{name}.offsets", "int64").data
        self._bytes = map_file(directory / f"{name}.text", "uint8").data

    def __getitem__(self, index: int) -> str:
        return str(self._bytes[self._offsets[index] : self._offsets[index + 1]], "utf-8")


class ArrayStore:
    """Every file is mapped at once, so the store outlives the pruning of its run."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.manifest: dict[str, Any] = json.loads((directory / MANIFEST).read_bytes())
        self.tables = {name: Table(directory, name, entry) for name, entry in self.manifest["tables"].items()}
        self.strings = {name: Strings(directory, name) for name in self.manifest["strings"]}


def hash_text(text: str) -> str:
    return md5(text.encode(errors="surrogatepass"), usedforsecurity=False).hexdigest()


def map_file(path: Path, dtype: str) -> NDArray[Any]:
    with path.open("rb") as file:
        buffer = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if path.stat().st_size else b""
    return np.frombuffer(buffer, dtype)


def set_read_only[Array: NDArray[Any]](array: Array) -> Array:
    """Numba compiles a kernel again for a writable array, so computed arrays take the mapped arrays' type."""
    array.setflags(write=False)
    return array
