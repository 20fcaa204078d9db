"""The constants and row-wise formulas that both feature peers share, named as in the models.

`column` returns a pandas Series or a Polars expression by name.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

type Column = Any
type GetColumn = Callable[[str], Column]

MAX_BASKET_SIZE = 300
SUCCESSOR_COUNT = 100
PRICE_PERIODS = 13
RECENT_PERIODS = [1, 4, 13]
PERIOD_HALF_LIVES = {"fast": 1.5, "slow": 8}
DAY_HALF_LIVES = [10, 60, 300]
WEEK_HALF_LIVES = [30, 150]
ORDER_HALF_LIVES = [2, 6, 20]
SUMMED_COUNTS = [
    *("orders", "known_orders", "new_buyers", "second_purchases", "consecutive_purchases", "returns_after_skip"),
    *("order_size_sum", "units"),
]
DECAYED_COUNTS = ["orders", "new_buyers"]
# Instacart has no clicks, adds to the cart, returns or calendar.
CONSTANT_PERIOD_COLUMNS = dict.fromkeys(["clicks", "carts", "returns", "late_events"], 0)
CONSTANT_TOTAL_COLUMNS: dict[str, int | None] = {
    **{f"{name}{suffix}": 0 for name in ("clicks", "carts") for suffix in ("", "_1", "_fast", "_slow")},
    **dict.fromkeys(["snapshot_id", "returns", "returns_1", "late_events_1"], 0),
    **dict.fromkeys(["days_since_last_sale", "days_on_sale"]),
}
# Aggregates and joined columns that user_product_counts reads but doesn't keep.
INTERMEDIATE_COLUMNS = [
    *("longest_gap_days", "count_decayed_60_days", "weeks_decayed_30_days", "weeks_decayed_150_days"),
    *("order_count", "user_weeks_30", "user_weeks_150", "fast_over_slow_sales", "product_gap_days"),
]
USER_COLUMNS = {"query_id": "query_id", "order_count": "order_count"} | {
    f"weeks_decayed_{days}_days": f"user_weeks_{days}" for days in WEEK_HALF_LIVES
}
PRODUCT_COLUMNS = {name: name for name in ("product_key", "fast_over_slow_sales")} | {
    "mean_gap_days": "product_gap_days"
}


def decay(age: Column, half_life: float) -> Column:
    exponent = age * (-math.log(2) / half_life)
    return exponent.exp() if hasattr(exponent, "exp") else np.exp(exponent)


def null_if_zero(values: Column) -> Column:
    return values.where(values != 0) if hasattr(values, "index") else values.replace(0, None)


def divide(numerator: Column, denominator: Column) -> Column:
    return numerator / null_if_zero(denominator)


def derive_mean_gaps(column: GetColumn) -> tuple[Column, Column]:
    """The buyer's mean gap after and before a purchase."""
    age, number = column("days_since_first"), column("purchase_number")
    return divide(age, number - 1), divide(age - column("days_since_previous"), number - 2)


def derive_product_stats(column: GetColumn) -> dict[str, Column]:
    orders, known, buyers = column("orders"), column("known_orders"), column("new_buyers")
    copied = ("snapshot_id", "product_key", "orders", "days_since_last_sale", "days_on_sale", "usual_price")
    shares = {
        "fast_sales_share": "orders_fast",
        "slow_sales_share": "orders_slow",
        "new_buyer_share": "new_buyers_fast",
        "slow_new_buyer_share": "new_buyers_slow",
    }
    return {
        **{name: column(name) for name in copied},
        **{name: column(count) / column(count).sum() for name, count in shares.items()},
        "buyers": buyers,
        "sales_last_period": column("orders_1"),
        "sales_last_4_periods": column("orders_4"),
        "sales_last_13_periods": column("orders_13"),
        "reorder_rate": 1 - divide(buyers, known),
        "one_time_buyer_share": 1 - divide(column("second_purchases"), buyers),
        "repurchases_per_buyer_period": (known - buyers + 0.5) / (column("buyer_periods") + 20),
        "next_order_rate": divide(column("consecutive_purchases"), known),
        "return_after_skip_rate": divide(column("returns_after_skip"), known - column("consecutive_purchases")),
        "mean_gap_days": divide(column("mean_gap_sum"), column("second_purchases")),
        "mean_order_size": divide(column("order_size_sum"), orders),
        "mean_quantity": divide(column("units"), orders),
        "trend": (column("orders_1") + 1) / (column("orders_4") / 4 + 1),
        "fast_over_slow_sales": (column("orders_fast") + 0.5) / (column("orders_slow") + 2),
        "slow_over_all_sales": (column("orders_slow") + 1) / (orders + 3),
        # Null without a calendar.
        "late_share": column("days_on_sale"),
        "discount": 1 - divide(column("latest_price"), column("usual_price")),
    }


def derive_user_product_ratios(column: GetColumn) -> dict[str, Column]:
    times, days, orders_since = column("times_ordered"), column("days_since_last"), column("orders_since_last") + 1
    mean_gap = divide(column("days_since_first") - days, column("days_bought") - 1)
    week_shares = {n: column(f"weeks_decayed_{n}_days") / (column(f"user_weeks_{n}") + 0.5) for n in WEEK_HALF_LIVES}
    recent_orders = (1 - decay(column("order_count"), 6)) / (1 - 0.5 ** (1 / 6))
    return {
        **{f"week_share_{n}_days": share for n, share in week_shares.items()},
        "mean_gap_days": mean_gap,
        "decayed_frequency": column("count_decayed_60_days"),
        "reorder_score": (times - 1) / orders_since,
        "order_share": times / column("order_count"),
        "rate_since_first": times / column("orders_since_first"),
        "recent_order_share": column("count_decayed_6_orders") / recent_orders,
        "trended_week_share": week_shares[150] * column("fast_over_slow_sales"),
        "due_ratio": divide(days, mean_gap),
        "everyones_due_ratio": divide(days, column("product_gap_days")),
        "longest_gap_ratio": divide(days, column("longest_gap_days")),
        "order_due_ratio": divide(orders_since * (times - 1), column("orders_since_first") - orders_since),
        "last_quantity_ratio": divide(column("last_quantity") * times, column("units")),
        "repurchase_score": null_if_zero(column("times_in_90_days")) / (1 + days / 7),
    }
