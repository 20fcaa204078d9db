"""Shop systems' layouts, headers that the values contradict, and rows that are not sales."""

from datetime import date, timedelta

import pytest
from loading import HEADER, create_shop  # noqa: F401

ORDER = f"order_id,{HEADER}"
DAY = "2024-05-20"
# Each case is a file, the columns to select from events, and the expected rows.
CASES = {
    "clerk_as_user": (
        f"User ID,Customer,SKU,Date\nk,a,p,{DAY}\nk,b,p,{DAY}\nk,c,p,{DAY}\n",
        "user_id",
        [("a",), ("b",), ("c",)],
    ),
    "user_id_per_order": (
        f"order_id,customer_id,email,sku,date\n1,x,a@x.org,p,{DAY}\n2,y,a@x.org,p,{DAY}\n",
        "distinct user_id",
        [("a@x.org",)],
    ),
    "line_id_as_product": (
        f"Customer,Item ID,SKU,Date\na,1,p,{DAY}\nb,2,p,{DAY}\n",
        "distinct product_id",
        [("p",)],
    ),
    "line_id_as_order": (
        f"Order No,Transaction ID,{HEADER}\n5,81,a,p,{DAY}\n5,82,a,q,{DAY}\n",
        "distinct order_id",
        [("5",)],
    ),
    "total_as_price": (f"{HEADER},qty,price\na,p,{DAY},1,2.5\nb,p,{DAY},4,10\n", "price", [(2.5,), (2.5,)]),
    "amazon_total": (f"amazon-order-id,sku,purchase-date,quantity,item-price\n1,p,{DAY},4,10\n", "price", [(2.5,)]),
    "void_and_deleted": (
        f"{HEADER},Voided,deleted_at\na,p,{DAY},no,\nb,p,{DAY},yes,\nc,p,{DAY},no,{DAY}\n",
        "user_id",
        [("a",)],
    ),
    "credit_note": (
        f"{HEADER},Document Type,Qty\na,p,{DAY},Invoice,3\na,p,{DAY},Credit Memo,'-1\n",
        "quantity",
        [(-1,), (3,)],
    ),
    "coupon_line": (f"{HEADER},Line Type\na,p,{DAY},product\na,MAY,{DAY},coupon\n", "product_id", [("p",)]),
    "child_line": (
        f"item_id,parent_item_id,order_id,customer_id,sku,date,qty_ordered\n1,,9,a,p,{DAY},1\n2,1,9,a,p,{DAY},1\n",
        "count(*)",
        [(1,)],
    ),
    "line_versions": (
        f"{ORDER},line_id,version,qty\n1,a,p,{DAY},7,10,5\n1,a,p,{DAY},7,9,2\n1,a,p,{DAY},8,9,1\n",
        "quantity",
        [(1,), (5,)],
    ),
    "first_line_only": (
        f"{ORDER}\n1,a,p,{DAY}\n,,q,\n2,,r,{DAY}\n,,s,\n",
        "order_id, user_id",
        [("1", "a"), ("1", "a"), ("2", None), ("2", None)],
    ),
    "receipts_by_store": (
        f"Receipt No,Store,Item,Date\n1,n,p,{DAY}\n1,n,q,{DAY}\n1,s,p,{DAY}\n2,s,p,{DAY}\n",
        "order_id, user_id",
        [("1/1", None), ("1/1", None), ("1/2", None), ("2", None)],
    ),
    "short_footer": (f"{HEADER}\na,p,{DAY}\n\n1,row\nSeller: x\n", "user_id", [("a",)]),
    "padded_footer": (f"{HEADER}\na,p,{DAY}\nPrinted on Monday,,\n", "user_id", [("a",)]),
    "heading_rows": (
        f",Date,Num,Product/Service,Qty\nAl,,,,\n,{DAY},1,p,1\nTotal for Al,,,,1\nBo,,,,\n,{DAY},2,q,1\n",
        "user_id, product_id",
        [("Al", "p"), ("Bo", "q")],
    ),
    "square_variations": (
        f"Date,Item,Price Point Name,Gross Sales,Transaction ID\n{DAY},Tea,Regular,2,t\n{DAY},Tea,Large,3,t\n",
        "product_id",
        [("Tea",), ("Tea - Large",)],
    ),
    "ebay_summary_row": (
        f"Sales Record Number,Buyer Username,Item Number,Sale Date\n1,a,,{DAY}\n1,,77,{DAY}\n1,,78,{DAY}\n",
        "user_id, product_id",
        [("a", "77"), ("a", "78")],
    ),
    "analytics_events": (
        "event_date,event_name,user_id,user_pseudo_id,item_id\n20240520,view_item,,1.2,p\n20240520,scroll,,1.2,\n",
        "user_id, event_type",
        [("1.2", "click")],
    ),
}
ERRORS = {
    "unknown_status": (f"{HEADER},status\na,p,{DAY},paid\nb,p,{DAY},limbo\n", '"limbo" under input.sale_statuses'),
    "list_in_cell": (f"{HEADER}\na,p|q,{DAY}\nb,q|r|p,{DAY}\n", "several products"),
    "numbered_columns": (f"Customer,Date,Item,Item 2\na,{DAY},p,q\n", "several products"),
    "basket_per_row": ("p,q,r\nq\n", "one row per product"),
    "truncated_last_row": (f"{HEADER}\na,p,{DAY}\nb,p", "line 3: the row has fewer fields"),
    "stray_byte": (f"{HEADER}\nzoë,é,{DAY}\n".encode() + b"a,\xe9,2024-05-20\n", "line 3: has a byte that is not"),
    "cyrillic": (f"{HEADER}\n1,Чай,{DAY}\n".encode("cp1251"), "Set encoding"),
    "other_code_page": (f"{HEADER}\na,Masło,{DAY}\n".encode("cp1250"), "Set encoding"),
    "nested_json": ('{"session": 1, "events": ' + "[" * 200_000, "line 1: is not a session"),
    "long_session": ('{"session": 1, "events": [' + " " * 16_000_000 + "]}\n", "longer than 16,000,000 bytes"),
}


@pytest.mark.parametrize("case", CASES)
def test_layout_gives_expected_events_also_with_saved_settings(shop, case):
    content, columns, expected = CASES[case]
    result = shop.load(content)
    assert shop.fetch_rows(columns) == expected
    shop.load(**result.settings.model_dump())
    assert shop.fetch_rows(columns) == expected


@pytest.mark.parametrize("case", ERRORS)
def test_unreadable_file_error_names_cause(shop, case):
    content, expected = ERRORS[case]
    assert expected in shop.get_error(content)


def test_missing_columns_error_lists_fields_samples_and_recipe_lines(shop):
    message = shop.get_error(f"Kundin,Ware,Wann\nann@example.com,Tee,{DAY}\n")
    assert "no column for user_id, product_id, occurred_at" in message
    assert '"Kundin": "a***@example.com"\n  "Ware": "Tee"' in message
    assert message.endswith('  columns:\n    user_id: "Kundin"\n    product_id: HEADER\n    occurred_at: "Wann"')


@pytest.mark.parametrize(
    "row", ["ann@example.com,p", "ann@example.com,p,2024-05-20,x", 'ann@example.com,"p"q,2024-05-20']
)
def test_malformed_row_exposes_no_other_field(shop, row):
    content = f"{HEADER}\n{row}\nb,p,{DAY}\n"
    assert "line 2" in shop.get_error(content)
    assert "ann@" not in shop.get_error(content)
    shop.load(content, bad_rows="set_aside")
    assert shop.fetch_rows("line, value", "rejected_rows") == [(2, None)]


def test_error_escapes_control_characters_in_file_name(shop):
    assert "a\\x1b[2J\\n.csv: has no rows" in shop.get_error(events=shop.write("a\x1b[2J\n.csv", HEADER))


def test_parquet_value_over_line_limit_is_refused(shop):
    path = str(shop.directory / "orders.parquet")
    shop.connection.sql(f"select 'a' user_id, repeat('p', 1000001) product_id, date '{DAY}' occurred_at").to_parquet(
        path
    )
    assert "is longer than 1,000,000 bytes" in shop.get_error(events=path)


def test_interrupted_query_raises_keyboard_interrupt(shop, monkeypatch):
    def interrupt(*_):
        raise RuntimeError("Query interrupted")

    monkeypatch.setattr("basketry.load.pipeline.load_events", interrupt)
    with pytest.raises(KeyboardInterrupt):
        shop.load(f"{HEADER}\na,p,{DAY}\n")


def test_ascii_file_is_not_transcoded(shop):
    assert not [line for line in shop.load(f"{HEADER}\na,p,{DAY}\n").messages if line.startswith("Encoding")]


def test_detected_decimal_mark_is_not_saved(shop):
    settings = shop.load(f'{HEADER},qty\na,p,{DAY},"2,5"\n').settings.model_dump()
    assert "Set decimal" in shop.get_error(f"{HEADER},qty\na,p,{DAY},2.500\n", **settings)


@pytest.mark.parametrize(
    ("header", "earlier", "later", "expected"),
    [
        (ORDER, f"1,a,p,{DAY}\n", f"1,a,q,{DAY}\n", 2),
        (HEADER, f",p,{DAY}\n,q,{DAY}\n,r,{DAY}\n", f",p,{DAY}\n,s,{DAY}\n,t,{DAY}\n", 6),
        (HEADER, f"a,p,{DAY}T23:00-02:00\n", "a,p,2024-05-21T01:00Z\n", 1),
    ],
    ids=["split_order", "two_shops", "two_offsets"],
)
def test_overlapping_files_drop_only_copies(shop, header, earlier, later, expected):
    paths = [shop.write(f"{number}.csv", f"{header}\n{rows}") for number, rows in enumerate((earlier, later))]
    assert shop.load(events=paths).rows_kept == expected


def test_otto_split_does_not_load_answers(shop):
    session = '{"session": 1, "events": [{"aid": %d, "ts": 1659312000000, "type": "clicks"}]}\n'
    for number, name in enumerate(("train_sessions", "test_sessions", "test_sessions_full")):
        shop.write(f"split/{name}.jsonl", session % number)
    shop.load(events=str(shop.directory / "split"))
    assert shop.fetch_column("product_id", "live_events") == ["1"]


@pytest.mark.parametrize(
    ("offsets", "expected"),
    [
        ([*range(40), 150], 1),
        ([*range(40), 150, 300], 2),
        ([*range(40), 45], 0),
        ([*range(40), *[150] * 10], 0),
        ([*range(0, 600, 20), 640], 0),
        ([0, 1, 150], 0),
    ],
    ids=["one", "two", "short_gap", "reopened", "sparse", "tiny"],
)
def test_late_events_are_excluded_only_when_isolated(shop, offsets, expected):
    rows = "".join(f"u{n},p,{date(2022, 1, 1) + timedelta(offset)}\n" for n, offset in enumerate(offsets))
    assert shop.load(f"{HEADER}\n{rows}").excluded_counts.get("isolated late date", 0) == expected


def test_non_merchandise_is_excluded_and_recipe_overrides_it(shop):
    services = ["POSTAGE", "Next Day Carriage", "Manual", "Discount", "Bank Charges", "Acme Gift Card $25", "Tip"]
    goods = ["Carriage clock", "Gift card holder", "Manual grinder", "Coffee", "Postage stamp album", "Gift wrap"]
    ids = {name: f"p{number:02}" for number, name in enumerate(services + goods)}
    orders = f"{HEADER}\n" + "".join(f"a,{key},{DAY}\n" for key in ids.values())
    products = shop.write("catalogue.csv", "product_id,name\n" + "".join(f"{ids[name]},{name}\n" for name in ids))
    assert '  "p00" "POSTAGE": shipping, 1 rows' in shop.load(orders, products=products).messages
    assert shop.fetch_column("product_id") == [ids[name] for name in goods]
    assert shop.fetch_column("name", "products where is_available") == sorted(goods)
    shop.load(orders, products=products, merchandise=ids["Tip"], non_merchandise=ids["Gift wrap"])
    assert shop.fetch_column("product_id") == [ids[name] for name in ["Tip", *goods[:-1]]]
