"""CSV files as the downloads have them: unquoted, and written a chunk at a time."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.generators.sampling import Array


def write_csv(path: Path, columns: Mapping[str, Any], *, append: bool = False) -> None:
    """Write NumPy or Arrow columns, in which NaN is an empty field. Appending adds no second header."""
    table = pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})
    with path.open("ab" if append else "wb") as file:
        if not append:
            file.write(f"{','.join(columns)}\n".encode())
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none"))


def zero_padded(numbers: Array, width: int) -> Any:
    return pc.utf8_lpad(pa.array(numbers).cast(pa.string()), width, "0")


def numbered(label: str, numbers: Array) -> Any:
    """Names such as "Aisle 7"."""
    return pc.binary_join_element_wise(label, pa.array(numbers).cast(pa.string()), " ")
