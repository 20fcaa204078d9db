"""The state that the steps of one load share, and the formatting of its messages."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from basketry.errors import InputError
from basketry.input_settings import InputSettings
from basketry.warehouse import quote_literal

SET_ASIDE = "set aside in rejected_rows"


class BadRow(NamedTuple):
    """A row's position and its offending field. It never holds the other fields, which may be personal data."""

    file: str
    line: int
    column_name: str | None
    value: str | None
    reason: str

    def __str__(self) -> str:
        value = "" if self.value is None else format_value(self.value)
        column = "" if self.column_name is None else f"column {format_value(self.column_name)}"
        subject = " in ".join(filter(None, (value, column))) or "the row"
        return f"{self.file}, line {self.line}: {subject} {self.reason}"


@dataclass
class LoadContext:
    connection: DuckDBPyConnection
    settings: InputSettings
    scratch_directory: Path
    # DataFrames and URLs with a password, by the text that represents them in the recipe.
    transient_sources: Mapping[str, object]
    excluded_counts: Counter[str] = field(default_factory=Counter)
    noted_counts: Counter[str] = field(default_factory=Counter)
    messages: list[str] = field(default_factory=list)
    file_sizes: dict[Path, int] = field(default_factory=dict)

    def execute(self, sql: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql).fetchall()

    def fetch_scalar(self, sql: str) -> Any:
        rows = self.execute(sql)
        return rows[0][0] if rows else None

    def has_rows(self, relation: str) -> bool:
        return bool(self.execute(f"select 1 from {relation} limit 1"))

    def update_settings(self, **settings: object) -> None:
        """Keep detected settings, for the remaining files and for the recipe."""
        self.settings = self.settings.model_copy(update=settings)

    def reject_rows(self, rows: Sequence[BadRow], row_count: int | None = None) -> None:
        """Raise, or insert into `rejected_rows`. `row_count` is the total, if `rows` holds only the first."""
        if self.settings.bad_rows == "refuse":
            total = row_count or len(rows)
            others = f" (the first of {total:,} bad rows)" if total > 1 else ""
            raise InputError(f"{rows[0]}{others}. Correct the row, or set bad_rows: set_aside in basketry.yml.")
        self.execute(f"""
            insert into rejected_rows
            select cells[1], cells[2]::bigint, cells[3], cells[4], cells[5]
            from (select unnest(from_json({quote_literal(json.dumps(rows))}, '[["varchar"]]')) as cells)""")


def render_sql(name: str, /, **parts: object) -> str:
    """Return a file of `sql/`, with each `$part` replaced by the SQL given for it."""
    return Template((Path(__file__).parent / "sql" / f"{name}.sql").read_text(encoding="utf-8")).safe_substitute(parts)


def format_value(text: str, max_length: int = 80) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text[:max_length])
    return f'"{printable}{"..." if len(text) > max_length else ""}"'


def format_values(texts: Iterable[str], max_count: int = 20) -> str:
    names = list(texts)
    remainder = f" and {len(names) - max_count} more" if len(names) > max_count else ""
    return ", ".join(map(format_value, names[:max_count])) + remainder
