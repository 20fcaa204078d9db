"""Executing the project's compiled models on other inputs, so that no metric or baseline is defined twice."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files

from basketry.build.compiler import load_graph
from basketry.warehouse import Warehouse

_RELATION = re.compile(r'"warehouse"\."\w+"\."(\w+)"')


class ModelOverrides:
    """A connection on which the temporary relation `run_<name>` replaces the model `<name>` as a parent."""

    def __init__(self, cursor: Warehouse) -> None:
        self.cursor = cursor
        self._names: set[str] = set()

    def override(self, name: str, sql: str, kind: str = "table") -> None:
        self.cursor.execute(f"create or replace temporary {kind} run_{name} as {sql}")
        self._names.add(name)

    def override_from_file(self, *names: str) -> None:
        for name in names:
            self.override(name, (files(__package__) / "sql" / f"{name}.sql").read_text(encoding="utf-8"))

    def get_sql(self, name: str) -> str:
        """A model's SQL, reading the overrides made so far."""
        sql = load_graph().nodes[name].sql
        return _RELATION.sub(lambda match: f"run_{match[1]}" if match[1] in self._names else match[0], sql)

    def rebuild(self, *names: str, kind: str = "table") -> None:
        for name in names:
            self.override(name, self.get_sql(name), kind)


@contextmanager
def open_overrides(warehouse: Warehouse) -> Iterator[ModelOverrides]:
    with closing(warehouse.open_cursor()) as cursor:
        yield ModelOverrides(cursor)
