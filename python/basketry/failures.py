"""Turning failures of the machine and of DuckDB into Basketry's errors."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from basketry.errors import BasketryError, UsageError
from basketry.publish.layout import RECIPE


@contextmanager
def convert_errors(directory: Path, advice: str | None = None) -> Iterator[None]:
    """Raise a one-line BasketryError for a failure of the machine or of the user's SQL."""
    try:
        yield
    except BrokenPipeError:
        raise
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.OutOfMemoryException:
        raise BasketryError(f"The command ran out of memory. Raise memory_gb in {directory / RECIPE}.") from None
    except (OSError, duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        is_full = getattr(error, "errno", None) == errno.ENOSPC or "No space left" in str(error)
        cause = "The disk is full" if is_full else str(error).splitlines()[0].rstrip(".")
        raise BasketryError(f"{cause}. {advice or f'The current run in {directory} is unchanged.'}") from None
    except duckdb.Error as error:
        raise UsageError(" ".join(str(error).split("\n\nLINE")[0].split())) from None
