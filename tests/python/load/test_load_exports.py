"""Shops' layouts, overlapping exports, and the products, users and live files."""

from datetime import date, datetime
from pathlib import Path

import pytest
import yaml
from loading import HEADER, create_shop  # noqa: F401

from basketry.recipe import Recipe
from basketry.recipe_file import read_recipe, render_recipe

SHOPIFY = """\
Name,Email,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Cancelled at
#1,Ann@example.com,paid,2024-03-01 23:30:00 -0500,2,Tea,4.50,T1,
#1,,,,1,Gift wrap,2.00,,
#2,bo@example.com,refunded,2024-03-02 10:00:00 -0500,1,Mug,9.00,M1,2024-03-02 11:00:00 -0500
#2,bo@example.com,,2024-03-02 10:00:00 -0500,1,Tea,4.50,T1,
#3,bo@example.com,refunded,2024-03-03 10:00:00 -0500,1,Mug,9.00,M1,
#4,,partially_refunded,2024-03-04 10:00:00 -0500,1,Mug,9.00,M1,
"""
SQUARE = """\
Date,Time,Time Zone,Category,Item,Qty,SKU,Gross Sales,Transaction ID,Event Type,Customer ID
03/21/2024,21:15:00,Pacific Time (US & Canada),Drinks,Latte,2.0,,$9.00,t1,Payment,C1
03/22/2024,08:00:00,Pacific Time (US & Canada),Drinks,Latte,-1.0,,-$4.50,t2,Refund,C1
"""
WOOCOMMERCE = """\
Order Number,Order Status,Order Date,Customer ID,Email (Billing),Item Name,Quantity (- Refund),Item Cost
11,Completed,2024-03-01 10:00,5,a@example.com,Tea,2,4.5
12,Processing,2024-03-01 11:00,0,b@example.com,Tea,1,4.5
13,wc-failed,2024-03-01 12:00,5,a@example.com,Mug,1,9
14,Completed,2024-03-01 13:00,5,a@example.com,Mug,0,9
"""
LINE = "order_id, user_id, product_id, quantity, price"
ONE_LINE = f"{HEADER}\na,p,2024-03-01\n"


def test_load_shopifys_order_columns_reach_every_line(shop):
    loaded = shop.load(SHOPIFY)
    ann = "ann@example.com"
    assert shop.fetch_rows(f"{LINE}, event_type") == [
        ("#1", ann, "Gift wrap", 1, 2, "order"),
        ("#1", ann, "T1", 2, 4.5, "order"),
        ("#3", "bo@example.com", "M1", 0, 9, "return"),
        ("#4", None, "M1", 1, 9, "order"),
    ]
    assert (loaded.layout, loaded.excluded_counts) == ("shopify", {"cancelled order": 2})


def test_load_squares_totals_become_unit_prices_and_its_refunds_returns(shop):
    shop.load(SQUARE)
    assert shop.fetch_rows(f"{LINE}, event_type, occurred_at") == [
        ("t1", "C1", "Latte", 2, 4.5, "order", datetime(2024, 3, 21, 21, 15)),
        ("t2", "C1", "Latte", -1, 4.5, "return", datetime(2024, 3, 22, 8)),
    ]
    assert shop.fetch_rows("product_id, name, category", "products") == [("Latte", "Latte", "Drinks")]


def test_load_woocommerces_customer_zero_is_identified_by_email(shop):
    shop.load(WOOCOMMERCE)
    assert shop.fetch_rows(LINE) == [
        ("11", "5", "Tea", 2, 4.5),
        ("12", "b@example.com", "Tea", 1, 4.5),
        ("14", "5", "Mug", 0, 9),
    ]
    assert shop.fetch_column("order_id", "events where event_type = 'return'") == ["14"]


def test_load_order_status_alone_is_not_woocommerce(shop):
    loaded = shop.load(f"{HEADER},Order Status\n0,p,2024-03-01,paid\n0,p,2024-03-02,Cancelled by customer\n")
    assert (loaded.layout, shop.fetch_column("user_id")) == ("shop", ["0"])


@pytest.mark.parametrize("export", [SHOPIFY, SQUARE, WOOCOMMERCE], ids=["shopify", "square", "woocommerce"])
def test_load_saved_settings_give_the_same_load_again(shop, export):
    first = shop.load(export)
    rows = shop.fetch_rows("*")
    assert first.settings.columns["user_id"] in ("Email", "Customer ID", ["Customer ID", "Email (Billing)"])
    saved = read_recipe(
        Path(shop.write("basketry.yml", render_recipe(Path("absent.yml"), Recipe(), Recipe(input=first.settings))))
    ).input.model_dump()
    assert shop.load(**saved) == first
    assert shop.fetch_rows("*") == rows
    shop.load(ONE_LINE, **saved)
    assert shop.fetch_rows(HEADER) == [("a", "p", datetime(2024, 3, 1))]


def test_load_saved_decimal_comma_leaves_a_file_of_points_alone(shop):
    shop.load(f"{HEADER},quantity,price\na,p,2024-03-01,1.234,2.5\n", decimal=",")
    assert shop.fetch_column("quantity") == [1.234]


def test_load_mapped_column_that_is_misspelt_or_renamed_is_refused(shop):
    content = "Email,Card,SKU,Date,How many\na,7,p,2024-03-01,2\n"
    assert 'no columns named "Crad"' in shop.get_error(content, columns={"user_id": "Crad"})
    assert 'no columns named "Qty"' in shop.get_error(content, columns={"quantity": "Qty"})


def test_load_sku_of_null_gives_way_to_the_name(shop):
    shop.load("Customer,SKU,Item,Date\na,NULL,Tea,2024-03-01\na,N/A,Mug,2024-03-01\n")
    assert shop.fetch_column("product_id") == ["Mug", "Tea"]


def load_directory(shop, header, files):
    for name, lines in files.items():
        shop.write(f"exports/{name}", f"{header}\n{lines}")
    return shop.load(events=str(shop.directory / "exports"))


@pytest.mark.parametrize("names", [("9.csv", "10.csv"), ("31-01-2024.csv", "01-02-2024.csv"), ("wed.csv", "thu.csv")])
def test_load_later_copy_of_an_order_replaces_the_earlier_whole(shop, names):
    earlier = "a,p,2024-01-30,1,paid\na,q,2024-01-30,1,paid\nb,p,2024-01-30,2,paid\nc,p,2024-01-30,3,paid\n"
    later = "a,p,2024-01-30,1,paid\na,p,2024-01-30,1,paid\nb,p,2024-01-30,2,voided\nd,p,2024-01-31,4,paid\n"
    loaded = load_directory(shop, f"{HEADER},order_id,status", dict(zip(names, (earlier, later), strict=True)))
    assert shop.fetch_rows("user_id, product_id") == [("a", "p"), ("a", "p"), ("c", "p"), ("d", "p")]
    assert loaded.excluded_counts == {"cancelled order": 1, "order repeated in a later file": 3}


def test_load_later_refund_replaces_the_sale(shop):
    files = {"1.csv": "a,p,2024-03-01,7,paid\n", "2.csv": "a,p,2024-03-01,7,refunded\n"}
    load_directory(shop, f"{HEADER},order_id,status", files)
    assert shop.fetch_rows("event_type, quantity") == [("return", 0)]


def test_load_id_is_spelt_alike_in_every_file(shop):
    shop.write("exports/products.csv", "product_id\n1.0\n")
    files = {"1.csv": "17850.0,1.0,2024-03-01\n", "2.csv": "17850,1.0,2024-03-02\n17850,1.1,2024-03-02\n"}
    load_directory(shop, HEADER, files)
    live = shop.write("carts.csv", "user_id,product_id\n17850.0,1.0\nnew,1.0\n")
    shop.load(events=str(shop.directory / "exports"), live=live)
    assert shop.fetch_rows("distinct user_id, product_id") == [("17850", "1.0"), ("17850", "1.1")]
    assert shop.fetch_rows("user_id, product_id, order_id", "live_events") == [
        ("17850", "1.0", None),
        ("new", "1.0", None),
    ]
    assert shop.fetch_column("product_id", "products") == ["1.0"]


def test_load_later_return_or_a_reused_number_replaces_nothing(shop):
    files = {"1.csv": "a,p,2024-03-01,7,1\n", "2.csv": "a,p,2024-03-02,7,-1\nb,p,2024-03-02,7,1\n"}
    assert load_directory(shop, f"{HEADER},order_id,quantity", files).rows_kept == 3


def test_load_exports_without_order_ids_overlap_by_user_and_time(shop):
    files = {
        "1.csv": "a,p,2024-03-01\na,p,2024-03-02\n,p,2024-03-02\n",
        "2.csv": "a,p,2024-03-02\na,q,2024-03-02\n,p,2024-03-02\n",
    }
    load_directory(shop, HEADER, files)
    assert shop.fetch_rows("user_id, product_id, day(occurred_at)") == [
        ("a", "p", 1),
        ("a", "p", 2),
        ("a", "q", 2),
        (None, "p", 2),
    ]


def test_load_parts_of_a_parquet_table_are_one_export(shop):
    for part, product in enumerate("pq"):
        row = f"select 'a' as user_id, '{product}' as product_id, date '2024-03-01' as occurred_at"
        shop.connection.sql(row).write_parquet(str(shop.directory / f"part-{part}.parquet"))
    assert shop.load(events=str(shop.directory / "*.parquet")).rows_kept == 2


def test_load_directorys_products_file_and_workspace_are_not_events(shop):
    shop.write("exports/products.csv", "product_id,name\np,Tea\n")
    shop.write("exports/workspace/basketry.yml", "")
    shop.write("exports/workspace/lists.csv", "user_id,rank\na,1\n")
    assert load_directory(shop, HEADER, {"orders.csv": "a,p,2024-03-01\n"}).rows_read == 1
    assert shop.fetch_column("name", "products") == ["Tea"]


def test_load_product_takes_its_commonest_name_before_the_cut(shop):
    names = [("Tea", 1), ("Tea", 2), ("Damaged", 3), *[("Renamed", 9)] * 3]
    lines = "".join(f"a,p,2024-03-0{day},{name}\n" for name, day in names)
    shop.load(f"{HEADER},Description\n{lines}", as_of=date(2024, 3, 9))
    assert shop.fetch_column("name", "products") == ["Tea"]


def test_load_products_have_one_row_each_and_their_other_columns_are_attributes(shop):
    content = "SKU,Title,In stock?,image,Maker's mark\n1.0,Tea,no,tea.png,Leaf\n2.0,Mug,,,\n2.0,Mug,yes,,\n"
    shop.load(ONE_LINE.replace(",p,", ",1,"), products=shop.write("catalogue.csv", content))
    assert shop.fetch_rows("product_id, name, is_available, image", "products") == [
        ("1", "Tea", False, f"{shop.directory.resolve()}/tea.png"),
        ("2", "Mug", True, None),
    ]
    assert shop.fetch_rows("*", "product_attributes") == [("1", "Maker's mark", "Leaf")]


def test_load_totals_and_repeated_headers_are_not_products(shop):
    rows = "p,Tea,1\nSKU,Name,Stock\nTOTAL,Total toothpaste,1\nSubtotal,,2\n,Total,2\nTotal: 2 items,2,2\n"
    shop.load(ONE_LINE, products=shop.write("catalogue.csv", f"SKU,Name,Stock\n{rows}"))
    assert shop.fetch_column("product_id", "products") == ["TOTAL", "p"]


def test_load_unclear_availability_is_refused(shop):
    products = shop.write("catalogue.csv", "product_id,is_available\np,soon\n")
    assert 'catalogue.csv, line 2: "soon"' in shop.get_error(ONE_LINE, products=products)


def test_load_users_age_is_a_number_or_a_band(shop):
    shop.load(
        ONE_LINE.replace("\na,", "\nb,"),
        users=shop.write("people.csv", "Email,Age,region\nA@example.com,41,north\nb,65+,\n"),
    )
    assert shop.fetch_rows("*", "users") == [("a@example.com", 41, None), ("b", None, None)]
    assert shop.fetch_rows("*", "user_attributes") == [("a@example.com", "region", "north"), ("b", "age_band", "65+")]


def test_load_live_cart_needs_no_clock_user_or_product(shop):
    live = shop.write("carts.csv", "user_id,product_id,order_id\nANN@example.com,T1,c1\n,,c2\n")
    shop.load(SHOPIFY, live=live)
    assert shop.fetch_rows(f"order_id, {HEADER}", "live_events") == [
        ("c1", "ann@example.com", "T1", None),
        ("c2", None, None, None),
    ]


def test_load_live_file_whose_product_column_is_unknown_is_refused(shop):
    assert "no column for product_id" in shop.get_error(ONE_LINE, live=shop.write("carts.csv", "user_id,thing\na,p\n"))


def test_load_creates_every_column_of_the_dbt_source(shop):
    shop.load(ONE_LINE)
    sources = yaml.safe_load((Path(__file__).parents[3] / "models/sources.yml").read_bytes())["sources"]
    [tables] = [source["tables"] for source in sources if source["name"] == "inputs"]
    declared = {
        table["name"]: [(column["name"], shop.connection.sqltype(column["data_type"])) for column in table["columns"]]
        for table in tables
        if table["name"] not in ("recipe", "journal")
    }
    made = {name: shop.connection.table(name) for name in shop.fetch_column("name", "(show tables)")}
    for name, columns in declared.items():
        assert all(column in zip(made[name].columns, made[name].types, strict=True) for column in columns)


def test_load_either_status_can_cancel_an_order_and_unread_columns_are_named(shop):
    lines = "a,p,2024-03-01,On hold,paid,\nb,p,2024-03-01,open,voided,\nc,p,2024-03-01,open,paid,\n"
    loaded = shop.load(f"{HEADER},Order Status,Financial Status,Note\n{lines}", cancelled_statuses="on hold")
    assert shop.fetch_column("user_id") == ["c"]
    assert 'Columns not read: "Note"' in loaded.format_summary()
