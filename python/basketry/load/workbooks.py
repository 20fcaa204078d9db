"""Excel workbooks, read as text so that ids keep all their digits."""

from collections import defaultdict
from collections.abc import Collection

import fastexcel
import pyarrow
import pyarrow.compute

from basketry.errors import InputError
from basketry.load import limits
from basketry.load.context import LoadContext, format_value, format_values
from basketry.load.files import File
from basketry.load.table import CELL_ERRORS, Table, create_no_rows_error, normalise_header, score_header_row


class SheetTable(Table):
    def __init__(self, file: File, sheet: fastexcel.ExcelSheet, known_headers: Collection[str]) -> None:
        cells = _read_cells(sheet)
        first_rows = cells.slice(0, limits.MAX_ROWS_ABOVE_HEADER + 1).to_pylist()
        rows = [[cell or "" for cell in row.values()] for row in first_rows]
        self.score, index = max((score_header_row(row, known_headers), -index) for index, row in enumerate(rows))
        super().__init__(file, rows[-index], 1 - index)
        self.name, self._cells = sheet.name, cells.slice(self.header_line)
        for index, column in enumerate(self._cells.columns):
            # Number cells are read with a decimal point, so a comma shows that the column holds text.
            if not pyarrow.compute.any(pyarrow.compute.match_substring(column, ",")).as_py():
                self.decimal_point_columns.add(index)

    def read(self, context: LoadContext, statement: str, is_sample: bool = False) -> int:
        context.execute("drop view if exists temp.file_rows")
        context.connection.register("file_rows", self._cells)
        context.execute(statement)
        context.connection.unregister("file_rows")
        return 0


def open_workbook(context: LoadContext, file: File, known_headers: Collection[str], name: str | None) -> SheetTable:
    """Open the sheet `name`, or else the one whose header row fits best."""
    try:
        book = fastexcel.read_excel(file.path.read_bytes())
        if name and name not in book.sheet_names:
            names = format_values(book.sheet_names)
            raise InputError(f"{file.label}: has no sheet {format_value(name)}. Set input.sheet to one of {names}.")
        sheets = [
            book.load_sheet(sheet_name, header_row=None, skip_rows=0, dtypes="string")
            for sheet_name in ([name] if name else book.sheet_names)
        ]
        tables = [SheetTable(file, s, known_headers) for s in sheets if s.height and (name or s.visible == "visible")]
    except fastexcel.FastExcelError:
        raise InputError(f"{file.label}: the workbook is damaged or protected by a password. Save it again.") from None
    if not tables:
        raise create_no_rows_error(file.label)
    best = [table for table in tables if table.score == max(other.score for other in tables)]
    if len(best) > 1:
        raise InputError(
            f"{file.label}: the sheets {format_values(table.name for table in best)} could each be the one to read. "
            "Set sheet in basketry.yml, or save each as a file of its own."
        )
    if len(tables) > 1:
        context.messages.append(f"Sheet: {format_value(best[0].name)} of {file.label}")
    return best[0]


def _read_cells(sheet: fastexcel.ExcelSheet) -> pyarrow.Table:
    """A cell that holds an error is read as it would be in a CSV file saved from the sheet."""
    batch, cell_errors = sheet.to_arrow_with_errors()
    errors: defaultdict[int, dict[int, str]] = defaultdict(dict)
    spellings = {f"error{normalise_header(error[1:])}": error for error in CELL_ERRORS}
    for error in cell_errors.errors if cell_errors else ():
        row, column = error.offset_position
        # The detail ends in the error's name, as in 'Error(Div0)'.
        errors[column][row] = spellings.get(normalise_header(error.detail.rpartition(" ")[2]), "#VALUE!")
    columns = batch.columns
    for column, rows in errors.items():
        columns[column] = pyarrow.array([rows.get(row, cell) for row, cell in enumerate(columns[column].to_pylist())])
    return pyarrow.table(columns, names=[f"c{column}" for column in range(len(columns))])
