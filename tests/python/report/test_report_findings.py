"""Titles, findings and advice follow from what the data shows."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from basketry.publish.report import formatting as fmt
from basketry.publish.report.data import classify_comparison, find_unique_maximum
from basketry.publish.report.sections.diagnostics import compute_upper_bound
from basketry.publish.report.sections.habits import has_weekly_peaks


def list_advice(report, task="next_period"):
    card = report.create_cards()[f"{task}-advice"]
    return [card.title, *(item.name for item in card.contents[0].items)]


def set_comparisons(report, low, high, where="true"):
    """Give the comparisons an interval from `low` to `high`, for the lift and for the difference."""
    columns = (
        f"{name} = {(low + high) / 2}, {name}_low = {low}, {name}_high = {high}" for name in ("lift", "difference")
    )
    report.edit(f"update comparisons set {', '.join(columns)} where {where}")


@pytest.mark.parametrize(
    ("user_count", "low", "high", "expected"),
    [
        (30, 0.01, 0.03, "better"),
        (29, 0.01, 0.03, "unproven"),
        (500, -0.01, 0.03, "unproven"),
        (500, -0.03, -0.01, "worse"),
        (10**6, 0.0001, 0.0003, "unproven"),
    ],
)
def test_classify_comparison_needs_users_interval_and_size(user_count, low, high, expected):
    comparison = {"users": user_count, "difference_low": low, "difference_high": high, "lift": (low + high) / 2}
    assert classify_comparison(comparison) == expected


@given(
    st.floats(1e-6, 1e6),
    st.sampled_from([fmt.format_lift, fmt.format_difference, fmt.format_percent, fmt.format_number]),
)
def test_formatted_nonzero_value_has_nonzero_digit(value, format_value):
    assert set(format_value(value)) & set("123456789") and "e" not in format_value(value).removeprefix("over")


def test_find_unique_maximum_rejects_displayed_tie():
    rows = [{"rate": 0.452}, {"rate": 0.448}, {"rate": 0.1}]
    assert find_unique_maximum(rows, "rate", fmt.format_percent) is None
    assert find_unique_maximum(rows, "rate", str) == rows[0]


def test_weekly_peaks_are_absent_from_steady_fall():
    counts = {day: 100_000 / day**2 for day in range(1, 30)}
    assert not has_weekly_peaks(counts)
    assert has_weekly_peaks(counts | {7: 4000, 14: 1000})


@given(st.integers(0, 30), st.integers(30, 500))
def test_upper_bound_matches_scipy_wilson_interval(hit_count, trial_count):
    expected = binomtest(hit_count, trial_count).proportion_ci(method="wilson").high
    assert compute_upper_bound(hit_count, trial_count, trial_count) == pytest.approx(expected, abs=1e-4)


def test_verdict_and_advice_follow_intervals(report):
    set_comparisons(report, 0.1, 0.3)
    assert report.create_verdict().headline.endswith("20% better than best-sellers and 20% better than own habits")
    assert "A/B test" in list_advice(report)[0]
    set_comparisons(report, -0.3, -0.1, "other = 'decayed_frequency'")
    assert report.create_verdict().headline.endswith(", but 20% worse than own habits")
    assert "Hold back “top”" in list_advice(report)
    set_comparisons(report, -0.1, 0.3)
    assert "not provably better" in report.create_verdict().headline
    assert "no clear difference" in report.create_cards()["next_period-leaderboard-top"].title
    assert not any("A/B" in advice for advice in list_advice(report))


def test_list_card_counts_list_without_comparison(report):
    set_comparisons(report, 0.1, 0.3)
    report.edit("delete from comparisons where list = 'discover'")
    assert report.create_verdict().cards[0].title == "3 of 4 lists clearly beat a simple rival"


def test_due_sample_counts_reminded_users(report):
    report.edit("""
        delete from user_results where list = 'due'
        and user_id not in (select distinct user_id from user_results where list = 'due' order by 1 limit 41)
    """)
    assert report.create_verdict().cards[0].contents[0].bars[-1].note == "41 users got a reminder"


def test_due_curve_marks_published_threshold(report):
    volume, precision = report.warehouse.fetch_rows("""
        select reminders_per_period, precision from due_curve inner join published_strategies using (threshold)
        where fold = 'test' and list = 'due'
    """)[0]
    assert report.create_cards()["next_period-due_curve"].contents[0].lines[1].points == [(volume, precision)]


def test_ab_test_is_not_advised_without_published_lists(open_report, two_task_shop):
    report = open_report(two_task_shop)
    set_comparisons(report, 0.1, 0.3)
    assert "A/B test" in list_advice(report)[0]
    assert list_advice(report, "cart")[0] == "Publish lists before you test them"
    assert not any("A/B" in advice for advice in list_advice(report, "cart"))
    report.edit("delete from report_published_lists; delete from report_examples")
    assert "sample_size" not in report.create_cards()


def test_base_rate_ignores_one_odd_period(report):
    report.edit("update report_order_rates set user_count = 1000, buyer_count = if(period = 0, 20, 400)")
    assert "40% of about 1,000 recent buyers" in report.create_cards()["sample_size"].description


def test_weak_products_are_chosen_by_rate(report):
    report.edit("""
        delete from report_product_errors;
        insert into report_product_errors values
        ('next_period', 'p32', 9000, 4050, 0, 9000, 0, 0.2), ('next_period', 'p33', 400, 4, 0, 400, 0, 0.2),
        ('next_period', 'p34', 30, 0, 0, 30, 0, 0.2), ('next_period', 'p35', 900, 0, 0, 2, 0, 0.2)
    """)
    name = report.warehouse.fetch_scalar("select name from catalogue where product_id = 'p33'")
    assert report.create_cards()["next_period-weak_products"].contents[0].rows == [[name, "400", "1%"]]


def test_reorder_peak_is_darkest_cell_with_enough_users(report):
    report.edit("""
        delete from report_reorder_rates;
        insert into report_reorder_rates values
        ('weekday_hour', '9', 900, 0.4), ('weekday_hour', '36', 300, 0.7), ('weekday_hour', '3', 5, 1)
    """)
    card = report.create_cards()["reorders_by_time"]
    assert card.title == "Reorders peak on Monday from 12:00, at 70% over 300 users"
    assert card.contents[0].cells == {("Sunday", "09"): ("40", 0.4), ("Monday", "12"): ("70", 0.7)}
    report.edit("update report_reorder_rates set rate = 0.43 where label = '36'")
    assert report.create_cards()["reorders_by_time"].title == "The reorder rate by weekday and hour"


def test_mix_title_names_attribute_and_darkest_cell(report):
    report.edit("""
        delete from report_mix;
        insert into report_mix values
        ('month', 'size', '2024-03', '2', 1, 50, 0.3, 1.5), ('month', 'size', '2024-04', '2', 1, 50, 0.1, 0.5),
        ('month', 'size', '2024-04', '4', 2, 4, 0.2, 3)
    """)
    card = report.create_cards()["mix-month-attribute"]
    assert card.title == "Size “2” takes 1.50 times its usual share in March 2024"
    chart = card.contents[0]
    assert [key for key, (_, value) in chart.cells.items() if chart.get_shade(value) > 0] == [("2", "Mar")]


def test_risers_bars_show_gain_over_earlier_share(report):
    report.edit(
        """
        update product_totals set orders_1 = 100, orders_4 = 400;
        update product_totals set orders_1 = 100 + 100 * (select count(*) from product_totals where snapshot_id = 0)
        where product_key = (select mode(product_key) from purchases where period = 0);
        update product_totals set orders_4 = orders_1 + 300
        """,
        rebuild=["report_top_products"],
    )
    product_count = report.warehouse.fetch_scalar("select count(*) from product_totals where snapshot_id = 0")
    card = report.create_cards()["risers"]
    (bar,) = card.contents[0].bars
    # Demand doubled overall, so the product's earlier share predicts 200 orders.
    assert bar.value == 100 + 100 * product_count - 200 and card.title.startswith(bar.label)
