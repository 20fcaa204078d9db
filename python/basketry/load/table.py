"""A file's rows and headers, whatever its format; and Parquet's implementation."""

import re
import unicodedata
from collections.abc import Collection, Sequence

import duckdb

from basketry.errors import InputError
from basketry.load import limits
from basketry.load.context import LoadContext
from basketry.load.files import File, quote_path
from basketry.warehouse import quote_literal

# How databases, data frames and spreadsheets write an empty cell.
NULL_WORDS = (
    "null",
    "(null)",
    "nan",
    "none",
    "(none)",
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "\\n",
    "undefined",
    "(blank)",
    "-",
)
CELL_ERRORS = ("#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")
_WHITESPACE = quote_literal(" \t\r\n\u00a0\u200b\u3000\ufeff")


class Table:
    """Columns are named `c0`, `c1` and so on, so that no header becomes SQL."""

    def __init__(self, file: File, headers: Sequence[str], header_line: int) -> None:
        check_column_count(file.label, len(headers))
        self.file, self.header_line = file, header_line
        self.headers = [header.strip() for header in headers]
        # For each column that is not text: "double" or "timestamp", and the SQL that reads it as that type.
        self.typed_columns: dict[int, tuple[str, str]] = {}
        # For each column that is not text, and each that a layout derives: the SQL that reads it as text.
        self.text_expressions: dict[int, str] = {}
        # Text columns whose numbers were stored as numbers, so that a point is a decimal point.
        self.decimal_point_columns = set(file.numeric_columns)

    def read(self, context: LoadContext, statement: str, is_sample: bool = False) -> int:
        """Execute a statement that selects once from `file_rows`, and return the count of malformed rows set aside."""
        raise NotImplementedError

    def get_text_sql(self, index: int) -> str:
        return self.text_expressions.get(index, f"c{index}")

    def find_line_numbers(self, row_indexes: Collection[int]) -> dict[int, int]:
        """Map the index of each row, in the order read, to its line in the file."""
        return {index: self.header_line + 1 + index for index in row_indexes}


class ParquetTable(Table):
    def __init__(self, context: LoadContext, file: File) -> None:
        self.file = file
        self._scan = f"read_parquet({quote_path(file.path)}, hive_partitioning = false, binary_as_string = true)"
        schema = self._execute(context, f"select column_name, column_type from (describe from {self._scan})")
        super().__init__(file, [name for name, _ in schema], 0)
        for index, (_, data_type) in enumerate(schema):
            value, text = f"c{index}", None
            if index in file.numeric_columns or re.fullmatch(
                r"U?[A-Z]*INT(EGER)?|FLOAT|DOUBLE|DECIMAL\(.*\)", data_type
            ):
                # Through text, because a cast would read the float 4.1 as 4.0999999.
                number = f"{value}::varchar" if data_type == "FLOAT" else value
                self.typed_columns[index] = "double", f"nullif(try_cast({number} as double), 'nan'::double)"
                if "INT" not in data_type and data_type != "VARCHAR":
                    text = f"""case when {value} = trunc({value}) and abs({value}) < 1e18
                        then try_cast({value} as bigint)::varchar
                        when not isnan({value}) then {value}::varchar end"""
            elif re.fullmatch(r"DATE|TIMESTAMP[A-Z_ ]*", data_type):
                if "ZONE" in data_type or "TZ" in data_type:
                    value = self._get_local_time_sql(index, context.settings.timezone)
                self.typed_columns[index] = "timestamp", f"try_cast({value} as timestamp)"
            if data_type != "VARCHAR":
                self.text_expressions[index] = text or f"{value}::varchar"
        self._column_names = ", ".join(f"c{index}" for index in range(len(schema)))

    def read(self, context: LoadContext, statement: str, is_sample: bool = False) -> int:
        view = f"create or replace temp view file_rows as from {self._scan} as file({self._column_names})"
        self._execute(context, f"{view}; {statement}")
        return 0

    def _get_local_time_sql(self, index: int, timezone: str | None) -> str:
        """Only Arrow's copy of the schema records a column's time zone."""
        import pyarrow.parquet

        timezone = timezone or getattr(pyarrow.parquet.read_schema(self.file.path)[index].type, "tz", None) or "UTC"
        if re.fullmatch(r"[+-]\d\d:\d\d", timezone):
            return f"(timezone('UTC', c{index}::timestamptz) + interval '{timezone.removeprefix('+')}:00')"
        return f"timezone({quote_literal(timezone)}, c{index}::timestamptz)"

    def _execute(self, context: LoadContext, sql: str) -> list[tuple[str, ...]]:
        try:
            return context.execute(sql)
        except duckdb.Error as error:
            # A damaged page and a full disk can raise the same class of error.
            if isinstance(error, duckdb.OutOfMemoryException | duckdb.InterruptException) or "space" in str(error):
                raise
            raise InputError(f"{self.file.label}: the Parquet file is damaged or truncated. Export it again.") from None


def get_trimmed_sql(text: str) -> str:
    """SQL for text in Unicode's composed form, without surrounding whitespace, and null if it is empty."""
    trimmed = f"nullif(trim(nfc_normalize(replace(replace({text}, chr(0), ''), chr(160), ' ')), {_WHITESPACE}), '')"
    return f"case when regexp_full_match({text}, '[!-~]([ -~]*[!-~])?') then {text} else {trimmed} end"


def check_column_count(location: str, column_count: int) -> None:
    if column_count > limits.MAX_COLUMNS:
        raise InputError(f"{location}: has {column_count:,} columns, and the limit is {limits.MAX_COLUMNS:,}.")


def normalise_header(header: str) -> str:
    """Remove case, spaces, accents and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", header.replace("#", "number")).casefold())


def score_header_row(cells: Sequence[str], known_headers: Collection[str]) -> tuple[int, int]:
    """Rank a row by its known headers. One alone, such as `Date:` above a table, proves nothing."""
    match_count = len({normalise_header(cell) for cell in cells[: limits.MAX_COLUMNS]}.intersection(known_headers))
    return (match_count, 0) if match_count > 1 else (0, 2 * sum(bool(cell.strip()) for cell in cells) + match_count)


def create_no_rows_error(label: str) -> InputError:
    return InputError(f"{label}: has no rows of data. Check that the export finished.")
