"""Tables and CSV on stdout, safe for terminals and spreadsheets."""

import io
import re
import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from basketry.progress import escape_control_characters

type Rows = Iterable[Sequence[Any]]
# Semicolons and tabs too, since some spreadsheets split on them.
_NEEDS_QUOTES = re.compile(r'[",;\t\n]')
# Valid in Python and in RE2. The last four signs are the full-width forms of the first four.
FORMULA_START = "^(\\s*[=+\\-@\uff1d\uff0b\uff0d\uff20]|[\\t\\r])"


def escape_formula(text: str) -> str:
    return f"'{text}" if re.match(FORMULA_START, text) else text


def print_line(text: object) -> None:
    print(escape_control_characters(str(text)))


def print_notice(text: str) -> None:
    print(escape_control_characters(text), file=sys.stderr)


def print_rows(header: Sequence[str], rows: Rows, as_csv: bool = False) -> None:
    if as_csv:
        # Redirected CSV is data for a program, so it is UTF-8 whatever the locale.
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        sys.stdout.writelines((",".join(map(_format_field, row)) or '""') + "\n" for row in chain([header], rows))
        return
    lines = [[format_cell(value) for value in row] for row in chain([header], rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def format_cell(value: object) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) > 1 else f"{value:.4f}"
    return escape_control_characters(str(value))


def _format_field(value: object) -> str:
    text = escape_formula(value) if isinstance(value, str) else "" if value is None else str(value)
    text = escape_control_characters(text, keep="\t\n")
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
