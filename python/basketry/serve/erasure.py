"""Removing users from one run's arrays."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from basketry.publish.files import replace_atomically, set_permissions
from basketry.serve.arrays import MANIFEST, ArrayStore


def erase_users(directory: Path, user_ids: Sequence[str]) -> None:
    """Zero the users' rows, and then their entries in user_ids, so that a second call completes a first."""
    if not (directory / MANIFEST).exists():
        return
    tables = ArrayStore(directory).tables
    users = tables["user_ids"]
    rows = [row for row in users.find_ids(user_ids) if row >= 0]
    profiles = [profile for _, profile, has_own_profile in users.values[rows].tolist() if has_own_profile]
    for name, table in tables.items():
        if table.owner == "profile":
            ranges = [table.offsets.take([profile, profile + 1], mode="clip").tolist() for profile in profiles]
            _zero_rows(directory / f"{name}.keys", table.keys, ranges)
            _zero_rows(directory / f"{name}.values", table.values, ranges)
    _zero_rows(directory / "user_ids.values", users.values, [[row, row + 1] for row in rows])


def _zero_rows(path: Path, array: NDArray[np.generic], ranges: list[list[int]]) -> None:
    """The file is replaced, since it may be a hard link or mapped by a server."""
    if not any(array[start:stop].any() for start, stop in ranges):
        return
    with replace_atomically(path) as temporary:
        with path.copy(temporary).open("r+b") as file:
            for start, stop in ranges:
                file.seek(start * array[:1].nbytes)
                file.write(bytes(array[start:stop].nbytes))
        set_permissions(temporary, path)
