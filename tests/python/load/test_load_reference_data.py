"""Products, users, promotions and excluded pairs."""

from datetime import date

import pytest
from loading import HEADER, create_shop  # noqa: F401

ORDERS = f"{HEADER}\na@x.org,007,2024-05-20\n"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("product_id,category,in_stock\n", "has no rows"),
        ("product_id,Range,in_stock\n007,Tea,1\n", 'no columns named "category"'),
        ("product_id,category,Sellable\n007,Tea,0\n", 'no columns named "in_stock"'),
        ("product_id,category,in_stock\nx,Tea,1\n", "no product_id in it occurs in the events"),
    ],
)
def test_products_file_that_would_lose_rules_is_refused(shop, content, expected):
    products = shop.write("catalogue.csv", "product_id,category,in_stock\n007,Tea,0\n")
    settings = shop.load(ORDERS, products=products).settings.model_dump()
    shop.write("catalogue.csv", content)
    assert expected in shop.get_error(**settings)


def test_products_have_price_and_cost_and_regain_leading_zeros(shop):
    shop.load(ORDERS, products=shop.write("catalogue.csv", 'SKU,Price,Cost\n7,"4,50 €",2\nnew,3,\n'))
    assert shop.fetch_rows("product_id, price, cost", "products") == [("007", 4.5, 2), ("new", 3, None)]


def test_shopify_variants_inherit_product_fields(shop):
    rows = "t,Tea,Drinks,S,'007,active\nt,,,L,,\nt,,,,,\nm,Mug,Home,Default Title,M,draft\n"
    shop.load(ORDERS, products=shop.write("p.csv", f"Handle,Title,Type,Option1 Value,Variant SKU,Status\n{rows}"))
    assert shop.fetch_rows("product_id, name, category, is_available", "products") == [
        ("007", "Tea - S", "Drinks", True),
        ("M", "Mug", "Home", False),
        ("Tea - L", "Tea - L", "Drinks", True),
    ]


def test_users_key_is_the_column_that_joins(shop):
    result = shop.load(ORDERS, users=shop.write("people.csv", "Customer ID,Email\n1,A@x.org\n"))
    assert shop.fetch_column("user_id", "users") == ["a@x.org"]
    assert result.settings.user_columns == {"user_id": "Email"}


def test_promotions_and_excluded_pairs_are_loaded_beside_other_tables(shop):
    shop.connection.execute("create table notes as select 1 as note")
    promotions = shop.write("flyer.csv", "SKU,Start Date,End Date,kind,discount\n007,20/05/2024,2099-01-01,flyer,15%\n")
    pairs = shop.write("never.csv", "Email,SKU\nA@x.org,007\na@x.org,007\n")
    shop.load(ORDERS, as_of=date(2024, 1, 1), promotions=promotions, excluded_pairs=pairs)
    assert shop.fetch_rows("*", "promotions") == [("007", date(2024, 5, 20), date(2099, 1, 1), "flyer", None, 0.15)]
    assert shop.fetch_rows("*", "excluded_pairs") == [("a@x.org", "007")]
    shop.load(ORDERS)
    assert shop.fetch_rows("*", "promotions") == shop.fetch_rows("*", "excluded_pairs") == []
    assert shop.fetch_column("note", "notes") == [1]


@pytest.mark.parametrize(
    ("row", "expected"),
    [("2024-05-19,0.5", "before the promotion's start"), ("2024-05-21,15", "not a share"), (",1", "not a date")],
)
def test_invalid_promotion_is_refused(shop, row, expected):
    promotions = shop.write("flyer.csv", f"product_id,starts_on,ends_on,reach\n007,2024-05-20,{row}\n")
    assert expected in shop.get_error(ORDERS, promotions=promotions)
