"""The models `visit_products`, `product_visits` and `covisits` in Polars."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import polars as pl
from polars import DataFrame, LazyFrame, col, when

DAY_MS = 86_400_000
NEAR_MS = 120_000
MAX_VISIT_EVENTS = 30
PRIOR_VISITS = 3
WEIGHTS = ["click", "buy", "buy_to_buy", "forward", "next_step", "near_in_steps", "near_in_time"]


def read_table(path: Path) -> DataFrame:
    return pl.read_parquet(path).cast({"event_type": pl.Enum(["click", "cart", "order"])})


def compute_tables(plan: Mapping[str, Any], events: DataFrame) -> dict[str, DataFrame]:
    visits = _compute_visit_products(events.lazy().filter(col("period") < plan["paired_periods"])).collect()
    products = _compute_product_visits(visits.lazy()).collect()
    # All pairs at once would not fit in memory.
    key_count, partition_count = visits.select(col("product_key").max()).item() + 1, plan["partition_count"]
    parts = []
    for first, end in pairwise(key_count * index // partition_count for index in range(partition_count + 1)):
        firsts = visits.lazy().filter(col("product_key").is_between(first, end - 1))
        parts.append(_rank_pairs(_sum_pairs(firsts, visits.lazy(), plan), products.lazy(), plan).collect())
    return {"product_visits": products, "covisits": pl.concat(parts)}


def _compute_visit_products(events: LazyFrame) -> LazyFrame:
    visit = ["user_key", "period", "session_id"]
    row, is_first = pl.int_range(pl.len(), dtype=pl.Int32), col("visit_key").ne_missing(col("visit_key").shift())
    return (
        events.sort(*visit, "timestamp_ms", col("position").fill_null(0), "event_type", "product_key", descending=True)
        .with_columns(visit_key=pl.any_horizontal(col(key).ne_missing(col(key).shift()) for key in visit).cum_sum())
        .with_columns(
            weight=when(col("event_type") == "cart").then(6).when(col("event_type") == "order").then(3).otherwise(1),
            step=when(is_first).then(row).forward_fill() - row,
        )
        .filter(col("step") > -MAX_VISIT_EVENTS)
        .cast({"weight": pl.Int8, "step": pl.Int8})
        .group_by("visit_key", "product_key")
        .agg(col("period", "weight", "timestamp_ms").max(), first_step=col("step").min(), last_step=col("step").max())
    )


def _compute_product_visits(visits: LazyFrame) -> LazyFrame:
    return (
        visits.group_by("product_key")
        .agg(
            visits=pl.len(),
            revisit_rate=((col("first_step") < col("last_step")).sum() + 1) / (pl.len() + 5),
            exit_rate=((col("last_step") == 0).sum() + 1) / (pl.len() + 3),
            periods_since_last_visit=col("period").min(),
        )
        .with_columns(snapshot_id=0)
    )


def _sum_pairs(firsts: LazyFrame, seconds: LazyFrame, plan: Mapping[str, Any]) -> LazyFrame:
    distance_ms, distance_steps, is_same_day = col("distance_ms"), col("distance_steps"), col("is_same_day")
    steps = ("first_step", "last_step")
    step_differences = [col(f"{second}_right") - col(first) for first in steps for second in steps]
    elapsed_share = (col("timestamp_ms") / DAY_MS - plan["first_day"]) / (plan["cutoff_day"] - plan["first_day"])
    return (
        firsts.with_columns(rise=1 + 3 * elapsed_share)
        .join(seconds.rename({"product_key": "other_key"}), on="visit_key")
        .filter(col("product_key") != col("other_key"))
        .with_columns(
            distance_ms=(col("timestamp_ms_right") - col("timestamp_ms")).abs(),
            distance_steps=pl.min_horizontal(difference.abs() for difference in step_differences),
        )
        .with_columns(
            is_same_day=distance_ms < DAY_MS,
            is_buy_to_buy=(col("weight") > 1) & (col("weight_right") > 1) & (distance_ms < 14 * DAY_MS),
        )
        .filter(is_same_day | col("is_buy_to_buy"))
        .select(
            "product_key",
            "other_key",
            visits=is_same_day,
            click=col("rise") * is_same_day,
            buy=col("weight_right") * is_same_day,
            buy_to_buy="is_buy_to_buy",
            forward=(is_same_day & (col("last_step_right") > col("first_step"))) / distance_steps.sqrt(),
            next_step=is_same_day & pl.any_horizontal(difference == 1 for difference in step_differences),
            near_in_steps=1 / distance_steps,
            near_in_time=1 / (1 + distance_ms / NEAR_MS),
        )
        .group_by("product_key", "other_key")
        .sum()
    )


def _rank_pairs(sums: LazyFrame, products: LazyFrame, plan: Mapping[str, Any]) -> LazyFrame:
    strength = col("click") / 2.5 + col("buy") / 2 + 3 * col("buy_to_buy") + 2 * col("near_in_steps")
    smoothed_visits = col("product_visits") + PRIOR_VISITS
    return (
        # Rounded as in the model, so that ties are broken in the same way.
        sums.with_columns(strength=strength.cast(pl.Float32))
        .sort("strength", "other_key", descending=[True, False])
        .filter(pl.int_range(pl.len()).over("product_key") < plan["neighbour_count"])
        .join(products.select("product_key", product_visits="visits"), on="product_key")
        .join(products.select(other_key="product_key", other_visits="visits"), on="other_key")
        .with_columns(
            (col(*WEIGHTS, "strength") / smoothed_visits).cast(pl.Float32),
            snapshot_id=0,
            smoothed_product_visits=smoothed_visits,
            reverse_near=col("near_in_steps") / (col("other_visits") + PRIOR_VISITS),
            cosine=col("visits") / (col("product_visits").cast(pl.Float64) * col("other_visits")).sqrt(),
        )
        .drop("product_visits", "other_visits")
    )
