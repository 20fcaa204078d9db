"""The product, user, user x product and Markov models in pandas, for undated orders without clicks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas import DataFrame

from benchmarks.dataframe_peers import formulas
from benchmarks.dataframe_peers.formulas import Column, decay, divide

BASKET = ["user_key", "order_index"]


def read_table(path: Path) -> DataFrame:
    """In single precision: pandas reads integers with nulls as float64."""
    table = pd.read_parquet(path)
    return table.astype(dict.fromkeys(table.select_dtypes("float64"), "float32"))


def compute_tables(plan: Mapping[str, Any], purchases: DataFrame, profiles: DataFrame) -> dict[str, DataFrame]:
    periods = _compute_product_periods(purchases)
    totals = _compute_product_totals(periods)
    products = DataFrame(formulas.derive_product_stats(totals.__getitem__))
    history = purchases.drop(columns=["is_guest", "period", "purchase_number", "days_since_first"])
    history = history.merge(profiles.drop(columns="age"), on="user_key", suffixes=("", "_now"))
    history["orders_ago"] = history.pop("order_count") + 1 - history.pop("order_index")
    history["days_ago"] = history.pop("day_now") - history.pop("day")
    users, counts = _compute_user_stats(profiles, history), _count_user_products(history)
    del history
    counts = counts.merge(users[list(formulas.USER_COLUMNS)].rename(columns=formulas.USER_COLUMNS))
    counts = counts.merge(products[list(formulas.PRODUCT_COLUMNS)].rename(columns=formulas.PRODUCT_COLUMNS))
    counts = counts.assign(is_bought=1, **formulas.derive_user_product_ratios(counts.__getitem__))
    return {
        "product_periods": periods,
        "product_totals": totals,
        "product_stats": products,
        "user_stats": users,
        "user_product_counts": counts.drop(columns=formulas.INTERMEDIATE_COLUMNS),
        "product_transitions": _compute_transitions(purchases),
    }


def _aggregate(rows: DataFrame, keys: list[str], **aggregates: tuple[Column, str]) -> DataFrame:
    """Aggregate expressions with the built-in functions, finding the groups once. `sum_or_null` is SQL's sum."""
    columns = {key: rows[key] for key in keys} | {name: values for name, (values, _) in aggregates.items()}
    groups = DataFrame(columns, copy=False).groupby(keys, sort=False)
    results = {
        name: groups[name].sum(min_count=1) if function == "sum_or_null" else groups[name].agg(function)
        for name, (_, function) in aggregates.items()
    }
    return DataFrame(results, copy=False).reset_index()


def _sum_covered_weeks(gap: Column, days: Column) -> dict[str, tuple[Column, str]]:
    covered = (gap / 7).clip(upper=1).fillna(1)
    return {f"weeks_decayed_{n}_days": (covered * decay(days, n), "sum") for n in formulas.WEEK_HALF_LIVES}


def _compute_product_periods(lines: DataFrame) -> DataFrame:
    is_known, number, since = ~lines.is_guest, lines.purchase_number, lines.orders_since_previous
    gap_after, gap_before = formulas.derive_mean_gaps(lines.__getitem__)
    return _aggregate(
        lines,
        ["product_key", "period"],
        orders=(number, "size"),
        known_orders=(is_known, "sum"),
        new_buyers=(is_known & (number == 1), "sum"),
        second_purchases=(is_known & (number == 2), "sum"),
        consecutive_purchases=(since == 1, "sum"),
        returns_after_skip=(since > 1, "sum"),
        mean_gap_change=(gap_after - gap_before.fillna(0), "sum_or_null"),
        order_size_sum=(lines.order_size, "sum"),
        units=(lines.quantity, "sum"),
        mean_price=(lines.price.where(lines.price > 0), "mean"),
        first_day=(lines.day, "min"),
        last_sale_day=(lines.day, "max"),
    ).assign(**formulas.CONSTANT_PERIOD_COLUMNS)


def _compute_product_totals(periods: DataFrame) -> DataFrame:
    period = periods.period
    return _aggregate(
        periods,
        ["product_key"],
        **{name: (periods[name], "sum") for name in formulas.SUMMED_COUNTS},
        **{f"orders_{n}": (periods.orders * (period < n), "sum") for n in formulas.RECENT_PERIODS},
        **{
            f"{name}_{speed}": (periods[name] * decay(period, half_life), "sum")
            for name in formulas.DECAYED_COUNTS
            for speed, half_life in formulas.PERIOD_HALF_LIVES.items()
        },
        buyer_periods=(periods.new_buyers * (period + 0.5), "sum"),
        mean_gap_sum=(periods.mean_gap_change, "sum_or_null"),
        usual_price=(periods.mean_price.where(period < formulas.PRICE_PERIODS), "mean"),
        latest_price=(periods.mean_price.where(period == 0), "max"),
    ).assign(**formulas.CONSTANT_TOTAL_COLUMNS)


def _compute_user_stats(profiles: DataFrame, history: DataFrame) -> DataFrame:
    log_price = np.log(history.price.where(history.price > 0))
    orders = _aggregate(
        history,
        ["query_id", "orders_ago"],
        **{name: (history[name], "first") for name in ("days_ago", "gap_days", "order_size")},
        reorders=(history.orders_since_previous, "count"),
        units=(history.quantity, "sum"),
        spend=(history.quantity * history.price, "sum_or_null"),
        log_price_sum=(log_price, "sum"),
        priced_lines=(log_price, "count"),
    )
    ago, days, size, reorders = orders.orders_ago, orders.days_ago, orders.order_size, orders.reorders
    gap = orders.gap_days.astype("float64")
    users = _aggregate(
        orders,
        ["query_id"],
        **_sum_covered_weeks(gap, days),
        **{name: (orders[name], "sum") for name in ("log_price_sum", "priced_lines")},
        distinct_products=(size - reorders, "sum"),
        days_since_last_order=(days, "min"),
        days_since_first_order=(days, "max"),
        last_order_size=(size.where(ago == 1), "max"),
        last_gap_days=(gap.where(ago == 1), "max"),
        mean_cart_size=(size, "mean"),
        mean_days_between_orders=(gap, "mean"),
        deviation_days_between_orders=(gap, "std"),
        recent_order_size=(size.where(ago <= 3), "mean"),
        active_days_90=((gap != 0) & (days <= 90), "sum"),
        units_90_days=(orders.units * (days <= 90), "sum"),
        orders_decayed_28_days=(decay(days, 28), "sum"),
        decayed_lines=(size * decay(days, 60), "sum"),
        mean_spend=(orders.spend, "mean"),
        mean_reorders=(reorders, "mean"),
        recent_reorders=(reorders.where(ago <= 3), "mean"),
        orders_without_reorder=(reorders == 0, "sum"),
    )
    users = profiles[["query_id", "age", "order_count"]].merge(users, "left").fillna({"distinct_products": 0})
    users["reorder_rate"] = users.pop("mean_reorders") / users.mean_cart_size
    users["recent_reorder_rate"] = users.pop("recent_reorders") / users.recent_order_size
    users["no_reorder_rate"] = divide(users.pop("orders_without_reorder") - 1, users.order_count - 1)
    users["visit_due_ratio"] = divide(users.days_since_last_order, users.mean_days_between_orders)
    users["typical_price_paid"] = np.exp(divide(users.pop("log_price_sum"), users.pop("priced_lines")))
    return users.round({"deviation_days_between_orders": 4})


def _count_user_products(lines: DataFrame) -> DataFrame:
    ago, days, since, gap = lines.orders_ago, lines.days_ago, lines.orders_since_previous, lines.days_since_previous
    is_new_day, float_days, float_ago = gap != 0, days.astype("float32"), ago.astype("float32")
    counts = _aggregate(
        lines,
        ["query_id", "product_key"],
        **{f"count_decayed_{n}_days": (decay(float_days, n) * is_new_day, "sum") for n in formulas.DAY_HALF_LIVES},
        **{f"count_decayed_{n}_orders": (decay(float_ago - 1, n), "sum") for n in formulas.ORDER_HALF_LIVES},
        **_sum_covered_weeks(gap, float_days),
        times_ordered=(ago, "size"),
        days_bought=(is_new_day, "sum"),
        times_in_last_5_orders=(ago <= 5, "sum"),
        times_in_90_days=(days <= 90, "sum"),
        orders_since_last=(ago - 1, "min"),
        orders_since_second_last=(float_ago + since - 1, "min"),
        orders_since_first=(ago, "max"),
        streak_length=(float_ago.where(since != 1), "min"),
        days_since_last=(days, "min"),
        days_since_second_last=((float_days + gap).where(is_new_day), "min"),
        days_since_first=(days, "max"),
        longest_gap_days=(gap, "max"),
        mean_relative_position=(lines.position / lines.order_size, "mean"),
        mean_order_size=(lines.order_size, "mean"),
        units=(lines.quantity, "sum"),
        last_quantity=(ago, "idxmin"),
    )
    return counts.assign(
        streak_length=counts.streak_length.where(counts.orders_since_last == 0, 0),
        last_quantity=lines.quantity[counts.last_quantity].to_numpy(),
    )


def _compute_transitions(purchases: DataFrame) -> DataFrame:
    sort_keys = [*BASKET, "position", "product_key"]
    is_paired = (purchases.order_size <= formulas.MAX_BASKET_SIZE) & purchases.position.notna()
    lines = purchases.loc[is_paired, sort_keys].sort_values(sort_keys)
    following = lines.shift(-1, fill_value=-1)
    pairs = lines.assign(other_key=following.product_key)[(lines[BASKET] == following[BASKET]).all(axis=1)]
    keys, users = ["product_key", "other_key"], pairs.user_key
    counts = _aggregate(pairs, keys, transitions=(users, "size"), buyer_count=(users, "nunique"))
    counts = counts.sort_values(["transitions", "other_key"], ascending=[False, True])
    top = counts.groupby("product_key").head(formulas.SUCCESSOR_COUNT).reset_index(drop=True)
    return top.assign(
        snapshot_id=0, probability=top.transitions / top.groupby("product_key").transitions.transform("sum")
    )
