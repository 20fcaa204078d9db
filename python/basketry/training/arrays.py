"""Columns of rows that are keyed by query_id and product_key."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Columns = dict[str, NDArray[Any]]


def concatenate_columns(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def select_rows(columns: Columns, selection: NDArray[Any]) -> Columns:
    return {name: values[selection] for name, values in columns.items()}


def encode_pairs(columns: Columns) -> NDArray[np.int64]:
    """One integer for each row's query and product, which sorts as they do."""
    return np.asarray(columns["query_id"].astype(np.int64) << 32 | columns["product_key"])


def sort_by_pair(columns: Columns) -> tuple[Columns, NDArray[np.intp]]:
    """The sorted columns and their permutation. This order makes results independent of how a join was executed."""
    order = np.argsort(encode_pairs(columns))
    return select_rows(columns, order), order


def find_offsets(sorted_ids: NDArray[Any]) -> NDArray[np.int64]:
    """The index at which each id's rows start, and the row count."""
    return np.append(np.flatnonzero(np.diff(sorted_ids, prepend=sorted_ids[:1] - 1)), len(sorted_ids))
