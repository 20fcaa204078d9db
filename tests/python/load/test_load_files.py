"""Formats, encodings, archives, bad rows and limits."""

import gzip
import io
import zipfile
from datetime import UTC, date, datetime, time
from decimal import Decimal

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from loading import HEADER, create_shop  # noqa: F401

from basketry.load import limits

CLEAN = f'{HEADER}\nzoë,"Café, 1 kg",2024-03-01\n007,1e5,2024-03-02\n'
ROWS = [("007", "1e5", datetime(2024, 3, 2)), ("zoë", "Café, 1 kg", datetime(2024, 3, 1))]


def create_zip(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def create_workbook(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


FORMS = {
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "a mark before a quote": CLEAN.replace("user_id", '"user_id"').encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ë", "e\u0308"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "titles": f'"Orders,\nMarch"\nDate:,today\n\n{CLEAN}',
    "gaps and a total": f"{CLEAN}\n  \n,,\nTotal,,\n",
    "a repeated header": CLEAN.replace("007", f"{HEADER}\n007"),
    "a separator after the header": CLEAN.replace("\n", ",\n", 1),
    "semicolons": "sep=;\nUser ID;Product ID;Date\n zoë ;Café, 1 kg;2024-03-01\n007;1e5;2024-03-02",
    "protected zeros": CLEAN.replace("007", '="007"'),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": create_zip({"../a/orders.csv": CLEAN, "__MACOSX/._orders.csv": "\0", "README.txt": "Hello"}),
    "workbook": create_workbook(notes=[["Hello"]], orders=[["March"], [], HEADER.split(","), *ROWS]),
}


@pytest.mark.parametrize("form", FORMS)
def test_load_file_as_people_save_it_gives_the_clean_rows(shop, form):
    shop.load(FORMS[form])
    assert shop.fetch_rows(HEADER) == ROWS
    assert not list((shop.directory / ".scratch").iterdir())


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["é", "Größe ½ €5", "Åsa™ ¿ñandú?"])
def test_load_one_late_accent_is_read_in_any_of_excels_encodings(shop, encoding, name):
    shop.load((f"{HEADER}\n" + "a,p,2024-03-01\n" * 15_000 + f"a,{name},2024-03-01\n").encode(encoding))
    assert set(shop.fetch_column("product_id")) == {"p", name}


def test_load_recipe_names_any_other_encoding(shop):
    shop.load(f"{HEADER}\na,чай,2024-03-01\n".encode("cp1251"), encoding="cp1251")
    assert shop.fetch_column("product_id") == ["чай"]


def test_load_paths_and_headers_stay_text(shop):
    shop.write("it's 1.csv", f"{HEADER}\nwrong,p,2024-03-01\n")
    path = shop.write("it's [1].csv", "who'); --,$fields,occurred_at\na,p,2024-03-01\n")
    shop.load(events=path, columns={"user_id": "who'); --", "product_id": "$fields"})
    assert shop.fetch_column("user_id") == ["a"]


def test_load_workbooks_numbers_dates_and_times_keep_their_values(shop):
    rows = [["Customer", "SKU", "Date", "Time", "Qty"], [17850, 4006381333931, date(2024, 3, 1), time(9, 5), 1.234]]
    shop.load(create_workbook(orders=rows))
    assert shop.fetch_rows(f"{HEADER}, quantity") == [("17850", "4006381333931", datetime(2024, 3, 1, 9, 5), 1.234)]


def test_load_bad_cell_is_named_by_its_row_in_the_sheet(shop):
    assert "line 4:" in shop.get_error(create_workbook(orders=[[], [], HEADER.split(","), ["a", "p", "soon"]]))


def test_load_error_cell_is_a_bad_row_unless_it_only_describes_the_product(shop):
    rows = [["a", "p", 2, "#N/A"], ["a", "p", "#DIV/0!", "Tea"], ["#REF!", "p", 1, "Tea"], ["a", "p", "#N/A", "Tea"]]
    book = create_workbook(orders=[["Date", "Customer", "SKU", "Qty", "Item"], *(["2024-03-01", *row] for row in rows)])
    shop.load(book, bad_rows="set_aside")
    assert shop.fetch_rows("line, value", "rejected_rows") == [(3, "#DIV/0!"), (4, "#REF!"), (5, "#N/A")]
    assert shop.fetch_rows("product_id, name", "products") == [("p", None)]


def test_load_two_sheets_of_orders_need_a_choice(shop):
    book = create_workbook(march=[HEADER.split(","), ROWS[0]], april=[HEADER.split(","), ROWS[1]])
    assert "Set sheet" in shop.get_error(book)
    shop.load(book, sheet="april")
    assert shop.fetch_rows(HEADER) == ROWS[1:]


@pytest.mark.parametrize("zone", ["America/New_York", "-05:00"])
def test_load_parquets_typed_columns_keep_their_values_and_the_shops_day(shop, zone):
    columns = {
        "user_id": [17850.0, float("nan")],
        "product_id": [2**60 + 1, 0],
        "occurred_at": pyarrow.array([datetime(2024, 3, 2, 4, 30, tzinfo=UTC)] * 2, pyarrow.timestamp("ns", zone)),
        "quantity": [1.234, 2.0],
        "price": [Decimal("1.250"), None],
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), shop.directory / "orders.parquet")
    shop.load(events=str(shop.directory / "orders.parquet"), decimal=",")
    evening = datetime(2024, 3, 1, 23, 30)
    assert shop.fetch_rows(f"{HEADER}, quantity, price") == [
        ("17850", str(2**60 + 1), evening, 1.234, 1.25),
        (None, "0", evening, 2, None),
    ]


UNTIDY = f'Title\n\n{HEADER}\na,"two\nlines",2024-03-01\n\n,,\na,Tea,green,2024-03-01\n  \na,p,2024-02-31\nb,p\n'


def test_load_bad_row_is_named_by_file_and_line(shop):
    assert "orders.csv, line 8: the row has more fields than the header (4, not 3)" in shop.get_error(UNTIDY)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_load_bad_rows_can_be_set_aside_and_are_counted(shop, line_end):
    loaded = shop.load(UNTIDY.replace("\n", line_end), bad_rows="set_aside")
    assert shop.fetch_rows("line, column_name, value", "rejected_rows") == [
        (8, None, None),
        (10, "occurred_at", "2024-02-31"),
        (11, None, None),
    ]
    assert shop.fetch_rows("outcome, row_count", "load_counts") == [("kept", 1), ("left_out", 3), ("read", 4)]
    assert "Rows: 4 read, 1 kept, 3 left out" in loaded.format_summary()


def test_load_open_quote_never_swallows_rows_silently(shop):
    content = f'{HEADER}\na,p,2024-03-01\na,"p,2024-03-01\nb,p,2024-03-01\n'
    assert "line 3" in shop.get_error(content, bad_rows="set_aside")


UNUSABLE = {
    "empty": (b"", "no rows"),
    "header only": (HEADER, "no rows"),
    "picture": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "CSV"),
    "cut zip": (FORMS["zip"][:60], "damaged"),
    "cut gzip": (FORMS["gzip"][:30], "damaged"),
    "cut parquet": (b"PAR1 and no more", "damaged"),
    "broken workbook": (create_zip({"xl/workbook.xml": "<"}), "damaged"),
    "other json": ('{"orders": []}', "JSON"),
    "a json array": ('[\n  {\n    "user_id": 1}]', "JSON"),
    "twin columns": (f"{HEADER},User ID\na,p,2024-03-01,b\n", "could each be user_id"),
    "long line": (f"{HEADER}\na,{'p' * 3_000_000},2024-03-01\n", "line 2: is longer than 1,000,000 bytes"),
    "slightly long line": (f"{HEADER}\na,{'p' * 1_200_000},2024-03-01\n", "is longer than 1,000,000 bytes"),
    "wide": (HEADER + ",x" * 1000, "1,003 columns"),
    "huge order": (f"{HEADER}\n" + "a,p,2024-03-01\n" * 50_001, "50,001 lines"),
}


@pytest.mark.parametrize("kind", UNUSABLE)
def test_load_unusable_file_is_refused_with_its_name_and_the_cause(shop, kind):
    content, cause = UNUSABLE[kind]
    message = shop.get_error(content)
    assert "orders.csv" in message
    assert cause in message


def test_load_missing_file_is_named(shop):
    assert shop.get_error(events="absent.csv").startswith("absent.csv: no such file")
    assert "no such file" in shop.get_error(events="a" * 300 + ".csv")


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: create_zip({"orders.csv": content})])
def test_load_archive_that_expands_too_far_is_refused(shop, monkeypatch, pack):
    monkeypatch.setattr(limits, "RATIO_EXEMPT_BYTES", 1_000_000)
    assert "expands to more than 1 MB" in shop.get_error(pack(bytes(2_000_000)))


def test_load_large_order_and_a_bots_session_load(shop):
    lines = "a,p,2024-03-01,order\n" * 5_000 + "bot,p,2024-03-01,click\n" * 60_000
    assert shop.load(f"{HEADER},event_type\n{lines}").rows_kept == 65_000


def test_load_path_that_the_database_would_misread_is_refused(shop):
    assert "Rename it" in shop.get_error(events=shop.write("a\\b[1].csv", CLEAN))
