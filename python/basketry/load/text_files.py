"""Delimited text. DuckDB's sniffer can drop rows and change ids, so every option is given explicitly."""

import csv
import io
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import duckdb

from basketry.errors import InputError
from basketry.load import limits
from basketry.load.context import BadRow, LoadContext, format_value
from basketry.load.files import File, check_line_lengths, quote_path
from basketry.load.table import Table, check_column_count, create_no_rows_error, score_header_row
from basketry.warehouse import quote_literal

# Excel's encodings. With more code pages to choose from, a file with few accents is often detected wrongly.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]
# What other scripts look like when decoded as Windows-1252: a whole word of accented letters, or a superscript in one.
_MOJIBAKE = re.compile(rb"[\xa1-\xff]{5,}|(?<![A-Za-z])[\xc0-\xff]{3}(?![A-Za-z])|[a-z][\xb3\xb9][a-z]")
_FOOTER = re.compile(r"(?i)\W*(\d+\W+)?((grand |sub)?totals?|generated|exported|printed|report|page|rows|records?)\b")
_REASONS = {
    "TOO MANY COLUMNS": "has more fields than the header",
    "MISSING COLUMNS": "has fewer fields than the header",
    "UNQUOTED VALUE": "has a quotation mark that is not closed where the field ends",
    "CAST": "is not a value of the column's type",
}


class TextTable(Table):
    def __init__(self, context: LoadContext, file: File, known_headers: Collection[str]) -> None:
        self._path = _transcode_to_utf8(context, file)
        check_line_lengths(self._path, file.label, limits.MAX_LINE_BYTES)
        with self._path.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
            start = stream.read(2 * limits.MAX_LINE_BYTES)
        records = {
            delimiter: list(islice(_parse(io.StringIO(start, newline=""), delimiter), limits.MAX_ROWS_ABOVE_HEADER + 1))
            for delimiter in ",;\t|"
        }
        choices = [(delimiter, index) for delimiter in records for index in range(len(records[delimiter]))]
        if not start.strip() or not choices:
            raise create_no_rows_error(file.label)
        self._delimiter, index = max(choices, key=lambda at: score_header_row(records[at[0]][at[1]][1], known_headers))
        (line, headers), *rows = records[self._delimiter][index:]
        if any("\0" in header for header in headers):
            raise InputError(f"{file.label}: is not a CSV, Excel or Parquet file. Export it as one, or set encoding.")
        # A delimiter that ends only the header row starts no column.
        while (
            len(headers) > max((len(cells) for _, cells in rows), default=0) and headers[1:] and not headers[-1].strip()
        ):
            headers.pop()
        super().__init__(file, headers, line)
        # Records count from 1. Unlike lines, they ignore a line break inside quotes.
        self._header_record = index + 1
        self._skipped_records: set[int] = set()
        # Columns that DuckDB parses. A type that is not text must end in "?" if its values may be empty.
        self.column_types: dict[int, str] = {}

    def read(self, context: LoadContext, statement: str, is_sample: bool = False) -> int:
        parse_errors = duckdb.InvalidInputException, duckdb.ConversionException
        with suppress(*parse_errors):
            context.execute(f"{self._get_view_sql(f'ignore_errors = {is_sample}')}; {statement}")
            return 0
        footer_record = self._check_field_counts(context)
        context.execute("drop table if exists temp.reject_errors; drop table if exists temp.reject_scans")
        try:
            context.execute(f"{self._get_view_sql('store_rejects = true')}; {statement}")
        except parse_errors:
            raise InputError(f"{self.file.label}: can't be split into fields. Check its quotation marks.") from None
        if rows := list(self._list_malformed_rows(context, footer_record)):
            context.reject_rows(rows)
        return len(rows)

    def find_line_numbers(self, row_indexes: Collection[int]) -> dict[int, int]:
        lines = (line for record, line, cells in self._read_records() if cells and record not in self._skipped_records)
        found = {index: line for index, line in enumerate(islice(lines, max(row_indexes) + 1)) if index in row_indexes}
        return super().find_line_numbers(row_indexes) | found

    def _get_view_sql(self, option: str) -> str:
        indexes = (index for index in range(len(self.headers)) if index not in self.text_expressions)
        types = {f"c{index}": self.column_types.get(index, "varchar") for index in indexes}
        required = [name for name, data_type in types.items() if data_type != "varchar" and "?" not in data_type]
        return f"""
            create or replace temp view file_rows as from read_csv(
                {quote_path(self._path)}, auto_detect = false, header = false, skip = {self._header_record},
                columns = {str(types).replace("?", "")}, delim = {quote_literal(self._delimiter)}, quote = '"',
                escape = '"', compression = 'none', hive_partitioning = false, max_line_size = {limits.MAX_LINE_BYTES},
                {option} {f", force_not_null = {required}" if required else ""}
            )"""

    def _read_records(self) -> Iterator[tuple[int, int, list[str]]]:
        """Yield the record number, line number and cells of each record below the header."""
        with self._path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            for record, (line, cells) in islice(enumerate(_parse(file, self._delimiter), 1), self._header_record, None):
                yield record, line, cells

    def _check_field_counts(self, context: LoadContext) -> float:
        """Refuse early, since DuckDB stores a row once per surplus field. Return the footer's first record number.

        A footer is short rows that end the file and start with a label or after a blank row. A truncated row is none.
        """
        width, footer_record = len(self.headers) - len(self.text_expressions), float("inf")
        first_bad_row, is_after_blank = None, False
        for record, line, cells in self._read_records():
            check_column_count(f"{self.file.label}, line {line}", len(cells))
            text = " ".join(cells).strip(" \t\0\x1a")
            if text and len(cells) >= width:
                footer_record = float("inf")
            elif text and (is_after_blank or _FOOTER.match(text)):
                footer_record = min(footer_record, record)
            # A line break in a row of the wrong width points to an unclosed quote, which DuckDB reports better.
            if text and not first_bad_row and "\n" not in text and (len(cells) < width or any(cells[width:])):
                reason = _REASONS["MISSING COLUMNS" if len(cells) < width else "TOO MANY COLUMNS"]
                first_bad_row = BadRow(self.file.label, line, None, None, f"{reason} ({len(cells)}, not {width})")
            if first_bad_row and record < footer_record and context.settings.bad_rows == "refuse":
                context.reject_rows([first_bad_row])
            is_after_blank = not text
        return footer_record

    def _list_malformed_rows(self, context: LoadContext, footer_record: float) -> Iterator[BadRow]:
        errors = context.execute("""
            select distinct on (line) line, error_type, column_idx, trim(csv_line, chr(10) || chr(13))
            from temp.reject_errors order by line, error_type desc, column_idx""")
        self._skipped_records = {record for record, *_ in errors}
        records = {row[0]: row[1:] for row in self._read_records() if row[0] in self._skipped_records}
        for record, error_type, column, text in errors:
            if record >= footer_record or not text.strip(f' \t\0\x1a"{self._delimiter}'):
                continue
            line, cells = records.get(record, (record, []))
            header = self.headers[column - 1] if "COLUMNS" not in error_type and column <= len(self.headers) else None
            value = cells[column - 1] if error_type == "CAST" and column <= len(cells) else None
            row = BadRow(self.file.label, line, header, value, _REASONS.get(error_type, ""))
            if error_type == "INVALID ENCODING":
                raise InputError(f"{row}is not UTF-8. Set encoding in basketry.yml.")
            # An unclosed quote consumes the following rows, so its row can't be set aside alone.
            if error_type not in _REASONS or (error_type == "UNQUOTED VALUE" and "\n" in text):
                raise InputError(f"{row._replace(reason=_REASONS['UNQUOTED VALUE'])}. Correct the row.")
            yield row


def _parse(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each record's first line number and its cells, up to the first record that can't be parsed."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1
    with suppress(csv.Error):
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1


def _transcode_to_utf8(context: LoadContext, file: File) -> Path:
    """Return the file's own path if DuckDB can read it, or else that of a copy in UTF-8 with uniform line ends."""
    import chardet

    content = file.path.read_bytes() if file.path.stat().st_size <= limits.MAX_ENCODING_DETECTION_BYTES else b""
    encoding = context.settings.encoding
    if not encoding:
        result = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS, compat_names=False)
        encoding = _check_detected_encoding(file, content, result["encoding"])
    if not encoding.startswith(("ascii", "utf-8")):
        context.messages.append(f"Encoding: {encoding}")
    elif b"\r" not in content or content.count(b"\n") == content.count(b"\r") == content.count(b"\r\n"):
        return file.path
    path = Path(tempfile.mkdtemp(dir=context.scratch_directory)) / "utf8.csv"
    with file.path.open(encoding=encoding) as source, path.open("w", encoding="utf-8", newline="") as target:
        try:
            shutil.copyfileobj(source, target)
        except UnicodeError:
            raise InputError(f"{file.label}: is not all {encoding} text. Set encoding in basketry.yml.") from None
    return path


def _check_detected_encoding(file: File, content: bytes, encoding: str | None) -> str:
    """A code page decodes any bytes, so refuse the files that it would garble."""
    if encoding is None:
        raise InputError(f"{file.label}: is not text. Export it as CSV, or set encoding in basketry.yml.")
    if encoding != "cp1252":
        return encoding
    text = content.decode(errors="replace")
    if 0 < text.count("\ufffd") <= len(re.findall(r"[^\W\0-\x7f]|[€£\u2013-\u201d]", text)):
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise InputError(f"{file.label}, line {line}: has a byte that is not UTF-8, the file's encoding. Correct it.")
    if match := _MOJIBAKE.search(content):
        raise InputError(
            f"{file.label}, line {content.count(b'\n', 0, match.start()) + 1}: reads as "
            f"{format_value(match[0].decode(encoding, 'replace'))} in Windows-1252. Set encoding, such as cp1251."
        )
    return encoding
