"""The product, user, user x product and Markov models in Polars, for undated orders without clicks."""

from collections.abc import Mapping
from typing import Any

import polars as pl
from polars import DataFrame, Expr, LazyFrame, col, when

from benchmarks.dataframe_peers import formulas
from benchmarks.dataframe_peers.formulas import decay, divide

read_table = pl.read_parquet


def compute_tables(plan: Mapping[str, Any], purchases: DataFrame, profiles: DataFrame) -> dict[str, DataFrame]:
    history = purchases.lazy().join(profiles.lazy(), on="user_key", suffix="_now")
    history = history.with_columns(
        orders_ago=col("order_count") + 1 - col("order_index"), days_ago=col("day_now") - col("day")
    )
    periods = _compute_product_periods(purchases.lazy()).collect()
    totals = _compute_product_totals(periods.lazy()).collect()
    products = totals.select(**formulas.derive_product_stats(col))
    users = _compute_user_stats(profiles.lazy(), history).collect()
    return {
        "product_periods": periods,
        "product_totals": totals,
        "product_stats": products,
        "user_stats": users,
        "user_product_counts": _compute_user_product_counts(history, users.lazy(), products.lazy()).collect(),
        "product_transitions": _compute_transitions(purchases.lazy()).collect(),
    }


def _sum_or_null(values: Expr) -> Expr:
    """As in SQL, the sum of no values is null."""
    return when(values.count() > 0).then(values.sum())


def _sum_covered_weeks(gap: Expr) -> dict[str, Expr]:
    covered = (gap / 7).clip(upper_bound=1).fill_null(1)
    return {f"weeks_decayed_{n}_days": (covered * decay(col("days_ago"), n)).sum() for n in formulas.WEEK_HALF_LIVES}


def _compute_product_periods(purchases: LazyFrame) -> LazyFrame:
    is_known, number, since = ~col("is_guest"), col("purchase_number"), col("orders_since_previous")
    gap_after, gap_before = formulas.derive_mean_gaps(col)
    return (
        purchases.with_columns(mean_gap_change=gap_after - gap_before.fill_null(0))
        .group_by("product_key", "period")
        .agg(
            orders=pl.len(),
            known_orders=is_known.sum(),
            new_buyers=(is_known & (number == 1)).sum(),
            second_purchases=(is_known & (number == 2)).sum(),
            consecutive_purchases=(since == 1).sum(),
            returns_after_skip=(since > 1).sum(),
            mean_gap_change=_sum_or_null(col("mean_gap_change")),
            order_size_sum=col("order_size").sum(),
            units=col("quantity").sum(),
            mean_price=when(col("price") > 0).then("price").mean(),
            first_day=col("day").min(),
            last_sale_day=col("day").max(),
        )
        .with_columns(**formulas.CONSTANT_PERIOD_COLUMNS)
    )


def _compute_product_totals(periods: LazyFrame) -> LazyFrame:
    period = col("period")
    return (
        periods.group_by("product_key")
        .agg(
            col(formulas.SUMMED_COUNTS).sum(),
            **{f"orders_{n}": when(period < n).then("orders").sum() for n in formulas.RECENT_PERIODS},
            **{
                f"{name}_{speed}": (col(name) * decay(period, half_life)).sum()
                for name in formulas.DECAYED_COUNTS
                for speed, half_life in formulas.PERIOD_HALF_LIVES.items()
            },
            buyer_periods=(col("new_buyers") * (period + 0.5)).sum(),
            mean_gap_sum=_sum_or_null(col("mean_gap_change")),
            usual_price=when(period < formulas.PRICE_PERIODS).then("mean_price").mean(),
            latest_price=when(period == 0).then("mean_price").max(),
        )
        .with_columns(**{name: pl.lit(value, pl.Int32) for name, value in formulas.CONSTANT_TOTAL_COLUMNS.items()})
    )


def _compute_user_stats(profiles: LazyFrame, history: LazyFrame) -> LazyFrame:
    orders = history.group_by("query_id", "orders_ago").agg(
        col("days_ago", "gap_days", "order_size").first(),
        reorders=col("orders_since_previous").count().cast(pl.Int32),
        units=col("quantity").sum(),
        spend=_sum_or_null(col("quantity") * col("price")),
        log_price_sum=when(col("price") > 0).then(col("price").log()).sum(),
        priced_lines=(col("price") > 0).sum(),
    )
    ago, days, gap, size, reorders = map(col, ("orders_ago", "days_ago", "gap_days", "order_size", "reorders"))
    totals = orders.group_by("query_id").agg(
        **_sum_covered_weeks(gap),
        distinct_products=(size - reorders).sum(),
        days_since_last_order=days.min(),
        days_since_first_order=days.max(),
        last_order_size=when(ago == 1).then(size).max(),
        last_gap_days=when(ago == 1).then(gap).max(),
        mean_cart_size=size.mean(),
        reorder_rate=reorders.sum() / size.sum(),
        no_reorder_rate=divide((reorders == 0).sum() - 1, pl.len() - 1),
        visit_due_ratio=divide(days.min(), gap.mean()),
        mean_days_between_orders=gap.mean(),
        deviation_days_between_orders=gap.std().round(4),
        recent_reorder_rate=(reorders * (ago <= 3)).sum() / (size * (ago <= 3)).sum(),
        recent_order_size=when(ago <= 3).then(size).mean(),
        active_days_90=((gap.fill_null(1) > 0) & (days <= 90)).sum(),
        units_90_days=(col("units") * (days <= 90)).sum(),
        orders_decayed_28_days=decay(days, 28).sum(),
        decayed_lines=(size * decay(days, 60)).sum(),
        mean_spend=col("spend").mean(),
        typical_price_paid=divide(col("log_price_sum").sum(), col("priced_lines").sum()).exp(),
    )
    return (
        profiles.select("query_id", "age", "order_count")
        .join(totals, "query_id", "left")
        .with_columns(col("distinct_products").fill_null(0))
    )


def _compute_user_product_counts(history: LazyFrame, users: LazyFrame, products: LazyFrame) -> LazyFrame:
    ago, days, since, gap = map(col, ("orders_ago", "days_ago", "orders_since_previous", "days_since_previous"))
    is_new_day = gap.fill_null(1) > 0
    counts = history.group_by("query_id", "product_key").agg(
        **{f"count_decayed_{n}_days": (decay(days, n) * is_new_day).sum() for n in formulas.DAY_HALF_LIVES},
        **{f"count_decayed_{n}_orders": decay(ago - 1, n).sum() for n in formulas.ORDER_HALF_LIVES},
        **_sum_covered_weeks(gap),
        times_ordered=pl.len(),
        days_bought=is_new_day.sum(),
        times_in_last_5_orders=(ago <= 5).sum(),
        times_in_90_days=(days <= 90).sum(),
        orders_since_last=ago.min() - 1,
        orders_since_second_last=(ago + since).min() - 1,
        orders_since_first=ago.max(),
        streak_length=when(ago.min() > 1).then(0).otherwise(when(since.ne_missing(1)).then(ago).min()),
        days_since_last=days.min(),
        days_since_second_last=when(is_new_day).then(days + gap).min(),
        days_since_first=days.max(),
        longest_gap_days=gap.max(),
        mean_relative_position=(col("position") / col("order_size")).mean(),
        mean_order_size=col("order_size").mean(),
        units=col("quantity").sum(),
        last_quantity=col("quantity").min_by(ago),
    )
    return (
        counts.join(users.select(*formulas.USER_COLUMNS).rename(formulas.USER_COLUMNS), "query_id")
        .join(products.select(*formulas.PRODUCT_COLUMNS).rename(formulas.PRODUCT_COLUMNS), "product_key")
        .with_columns(is_bought=pl.lit(1, pl.Int8), **formulas.derive_user_product_ratios(col))
        .drop(formulas.INTERMEDIATE_COLUMNS)
    )


def _compute_transitions(purchases: LazyFrame) -> LazyFrame:
    basket = ["user_key", "order_index"]
    return (
        purchases.filter(col("order_size") <= formulas.MAX_BASKET_SIZE, col("position").is_not_null())
        .sort(*basket, "position", "product_key")
        .with_columns(other_key=col("product_key").shift(-1))
        .filter(col(key) == col(key).shift(-1) for key in basket)
        .group_by("product_key", "other_key")
        .agg(transitions=pl.len(), buyer_count=col("user_key").n_unique())
        .sort("transitions", "other_key", descending=[True, False])
        .filter(pl.int_range(pl.len()).over("product_key") < formulas.SUCCESSOR_COUNT)
        .with_columns(snapshot_id=0, probability=col("transitions") / col("transitions").sum().over("product_key"))
    )
