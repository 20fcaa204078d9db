"""Basketry: a SQL-first retail recommender."""

import os
from typing import TYPE_CHECKING, Any

from basketry.errors import BasketryError
from basketry.experiment import sample_size

if TYPE_CHECKING:
    from basketry.workspace import Workspace

# By default OpenMP's threads spin while they wait, which makes a fit ten times slower as soon as anything else on the
# machine wants a core. It is read once, when the first library loads.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

__all__ = ["BasketryError", "Workspace", "sample_size"]


def __getattr__(name: str) -> Any:
    # `basketry --help` imports this package, and shouldn't wait for DuckDB or pandas.
    if name == "Workspace":
        from basketry.workspace import Workspace

        return Workspace
    raise AttributeError(name)
