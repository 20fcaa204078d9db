"""Ids, dates, numbers and event types."""

from datetime import datetime

import pytest
from loading import HEADER, create_shop  # noqa: F401

from basketry.identifiers import normalise_user_id


def format_dated_orders(*dates):
    return f"{HEADER}\n" + "".join(f'u{n:02},p,"{text}"\n' for n, text in enumerate(dates))


def format_priced_orders(*prices):
    return f"{HEADER},price\n" + "".join(f'u{n:02},p,2024-03-01,"{text}"\n' for n, text in enumerate(prices))


def fetch_by_user(shop, column):
    return [value for _, value in shop.fetch_rows(f"user_id, {column}")]


def test_load_typed_ids_follow_the_same_rules_as_loaded_ones(shop):
    typed = ["007", "7", " Ann@Example.COM ", "Ann", "zoe\u0308", "@Shop"]
    shop.load(f"{HEADER}\n" + "".join(f"{user},p,2024-03-01\n" for user in typed))
    expected = ["007", "7", "@Shop", "Ann", "ann@example.com", "zoë"]
    assert shop.fetch_column("user_id") == sorted(map(normalise_user_id, typed)) == expected


def test_load_column_loses_its_point_zero_only_if_every_id_has_one(shop):
    shop.load(f"{HEADER}\n17850.0,1.0,2024-03-01\nnan,1.1,2024-03-01\n,1,2024-03-01\n")
    assert shop.fetch_rows("user_id, product_id") == [("17850", "1.0"), (None, "1"), (None, "1.1")]


def test_load_id_that_a_spreadsheet_rounded_is_refused(shop):
    assert '"4.00638E+12"' in shop.get_error(f"{HEADER}\na,4.00638E+12,2024-03-01\n")


def test_load_customer_zero_who_outbuys_everyone_needs_a_decision(shop):
    content = "Customer,SKU,Date\n1,p,2024-03-01\n" + "".join(f"0,p,2024-03-0{day}\n" for day in range(1, 8))
    assert "guest_ids" in shop.get_error(content)
    assert shop.load(content, guest_ids=[0]).noted_counts == {"guests": 7}
    assert shop.load(content, guest_ids=[]).noted_counts == {}


def test_load_every_usual_spelling_of_a_time_keeps_the_shops_clock(shop):
    spellings = [
        *("2024-03-21 23:30", "2024-03-21T23:30:00-05:00", "2024-03-21 23:30:00 -0500", "2024-03-21T23:30:00.000Z"),
        *("2024/3/21 23:30", "21.03.2024 23:30", "21/3/24 11:30 PM", "21-Mar-24 23:30", "March 21st, 2024 at 11:30pm"),
        *("Thu, 21 Mar 2024 23:30:00 GMT", "45372.9791666667", "20240321233000", "1711063800", "1711063800000"),
    ]
    shop.load(format_dated_orders(*spellings))
    assert fetch_by_user(shop, "occurred_at") == [datetime(2024, 3, 21, 23, 30)] * len(spellings)


def test_load_timezone_moves_only_the_times_that_state_their_offset(shop):
    shop.load(
        format_dated_orders("2024-03-02T04:30:00Z", "2024-03-02 05:30 +01:00", "2024-03-01 23:30"),
        timezone="America/New_York",
    )
    assert fetch_by_user(shop, "occurred_at") == [datetime(2024, 3, 1, 23, 30)] * 3


def test_load_one_telling_date_settles_the_order_for_tomorrow_too(shop):
    loaded = shop.load(format_dated_orders("01/02/2024 12:05 AM", "01/13/2024"))
    assert fetch_by_user(shop, "occurred_at") == [datetime(2024, 1, 2, 0, 5), datetime(2024, 1, 13)]
    assert loaded.settings.date_order == "month_first"


@pytest.mark.parametrize(
    ("dates", "order", "first"),
    [
        (["01/02/2024", "03/02/2024"], "day_first", datetime(2024, 2, 1)),
        (["01/02/24", "01/03/24"], "month_first", datetime(2024, 1, 2)),
        (["24-03-01", "24-03-20"], "year_first", datetime(2024, 3, 1)),
    ],
)
def test_load_ambiguous_dates_are_refused_until_the_recipe_settles_them(shop, dates, order, first):
    assert "Set date_order" in shop.get_error(format_dated_orders(*dates))
    shop.load(format_dated_orders(*dates), date_order=order)
    assert fetch_by_user(shop, "occurred_at")[0] == first


def test_load_dates_in_both_orders_are_refused(shop):
    assert '"13/01/2024" is day-first' in shop.get_error(
        format_dated_orders("13/01/2024", "01/13/2024"), bad_rows="set_aside"
    )


@pytest.mark.parametrize("text", ["2024-02-31", "infinity", "2024-03-01 25:00", "12", "31/31/2024"])
def test_load_what_is_no_date_is_refused(shop, text):
    assert f'line 3: "{text}" in column "occurred_at" is not a date' in shop.get_error(
        format_dated_orders("2024-03-01", text)
    )


def test_load_every_usual_spelling_of_a_number_is_read(shop):
    spellings = {"$1,234.50": 1234.5, "1.234,5 €": 1234.5, "1 234,5": 1234.5, "CHF 1'234.50": 1234.5, "0,125": 0.125}
    spellings |= {"-$2.00": -2, "(2)": -2, "2-": -2, "\u22122": -2, "1e2": 100, ".5": 0.5, "n/a": None}
    spellings |= {"4,-": 4, "Fr. 4.\u2013": 4, "1.234,-- €": 1234, "-4,-": -4}
    shop.load(format_priced_orders(*spellings))
    assert fetch_by_user(shop, "price") == [value and abs(value) for value in spellings.values()]
    assert fetch_by_user(shop, "event_type = 'return'") == [(value or 0) < 0 for value in spellings.values()]


def test_load_three_digits_after_a_mark_follow_the_other_numbers_or_the_recipe(shop):
    shop.load(format_priced_orders("1.234", "2,5"))
    assert fetch_by_user(shop, "price") == [1234, 2.5]
    shop.load(format_priced_orders("1.234", "2.5"))
    assert fetch_by_user(shop, "price") == [1.234, 2.5]
    assert 'line 2: "1,234"' in shop.get_error(format_priced_orders("1,234", "2"))
    shop.load(format_priced_orders("1,234", "2"), decimal=",")
    assert fetch_by_user(shop, "price") == [1.234, 2]


def test_load_returns_are_negative_and_a_zero_quantity_is_no_purchase(shop):
    lines = "a,p,2024-03-01,order,-2\nb,p,2024-03-01,Return,1\nc,p,2024-03-01,order,0\nd,p,2024-03-01,click,\n"
    loaded = shop.load(f"{HEADER},event_type,quantity\n{lines}")
    assert shop.fetch_rows("user_id, event_type, quantity") == [
        ("a", "return", -2),
        ("b", "return", -1),
        ("d", "click", 1),
    ]
    assert loaded.excluded_counts == {"zero quantity": 1}


def test_load_unknown_event_type_is_refused_by_name_until_the_recipe_maps_it(shop):
    content = f"{HEADER},event_type\na,p,2024-03-01,view\na,p,2024-03-01,wishlist\n"
    assert 'line 2: unknown event type "view", "wishlist"' in shop.get_error(content)
    loaded = shop.load(content, event_types={"View": "click", "wishlist": "ignore"})
    assert shop.fetch_column("event_type") == ["click"]
    assert loaded.excluded_counts == {"ignored event type": 1}


def test_load_order_number_is_the_clock_without_dates_and_the_id_beside_them(shop):
    shop.load("user_id,product_id,Order Number,days_since_prior_order,order_dow\na,p,2,7.0,3\n")
    assert shop.fetch_rows("order_number, order_id, days_since_prior_order, weekday") == [(2, None, 7, 3)]
    shop.load(f"{HEADER},Order Number\na,p,2024-03-01,2\n")
    assert shop.fetch_rows("order_number, order_id, position, session_id") == [(None, "2", None, None)]


def test_load_words_for_nobody_are_guests(shop):
    users = ["a", "NA", "NULL", "N/A", "nan", "undefined", "Walk-in"]
    assert shop.load(f"{HEADER}\n" + "".join(f"{user},p,2024-03-01\n" for user in users)).noted_counts == {"guests": 6}


def test_load_placeholder_date_is_a_bad_row(shop):
    strays = ["9999-12-31", "2099-12-31", "1970-01-01 01:00", "1900-01-01", "30/12/1899", "0001-01-01"]
    assert 'line 3: "9999-12-31" in column "occurred_at" is before 1981 or' in shop.get_error(
        format_dated_orders("1997-01-01", *strays)
    )
    shop.load(format_dated_orders("1997-01-01", *strays), bad_rows="set_aside")
    assert shop.fetch_column("occurred_at") == [datetime(1997, 1, 1)]


def test_load_placeholder_cancels_nothing(shop):
    cells = ["NA", "1900-01-01 00:00:00", "12/31/9999", "2024-03-02"]
    loaded = shop.load(f"{HEADER},cancelled_at\n" + "".join(f"a,p,2024-03-01,{cell}\n" for cell in cells))
    assert loaded.excluded_counts == {"cancelled order": 1}


def test_load_quantity_may_be_empty_only_if_every_order_lines_is(shop):
    content = f"{HEADER},event_type,quantity\na,p,2024-03-01,cart,2\nb,p,2024-03-01,order,\n"
    shop.load(content)
    assert fetch_by_user(shop, "quantity") == [2, 1]
    assert 'line 3: column "quantity" is empty' in shop.get_error(content.replace("cart", "order"))


def test_load_empty_event_type_beside_filled_ones_needs_a_meaning(shop):
    content = f"{HEADER},event_type\na,p,2024-03-01,cart\nb,p,2024-03-01,\n"
    assert 'line 3: column "event_type" is empty, unlike other rows (event_types' in shop.get_error(content)
    shop.load(content, event_types={"": "click"})
    assert fetch_by_user(shop, "event_type") == ["cart", "click"]


def test_load_totals_and_repeated_headers_dont_keep_the_point_zero_on_ids(shop):
    header = f"{HEADER},quantity"
    loaded = shop.load(f"{header}\n1.0,2.0,2024-03-01,1\n{header}\nTotal,,,1\n,,,1\n")
    assert shop.fetch_rows("user_id, product_id") == [("1", "2")]
    assert loaded.excluded_counts == {"repeated header": 1, "totals row": 2}


def test_load_without_quantities_a_negative_total_is_a_return(shop):
    shop.load(f"{HEADER},line_total\na,p,2024-03-01,-4.50\n")
    assert shop.fetch_rows("event_type, quantity, price") == [("return", -1, 4.5)]
