"""Comparing a run's inputs, lists and features with those of the run that it replaces."""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from basketry.build.compiler import load_graph
from basketry.publish.layout import FEATURE_PROFILE, LISTS
from basketry.publish.metadata import RunMetadata
from basketry.publish.run import Run
from basketry.warehouse import Warehouse, format_parquet_scan, quote_identifier

_MAX_RELATIVE_CHANGE = 0.2
_MAX_TURNOVER = 0.8
_MAX_DRIFT = 0.5
# Without it, a narrow distribution, such as the age of accounts opened together, drifts as the days pass.
_MIN_RELATIVE_SCALE = 0.05
_REPORTED_FEATURE_COUNT = 5
# Keys follow a hash of the id, so the first ones are a random sample that is nearly the same in every run.
_SAMPLED_PROFILES = 300
_SAMPLED_PRODUCTS = 3000
# For each feature: the mean and the standard deviation of its asinh, and its share of nulls.
type FeatureProfile = dict[str, list[float]]


def compare_with_previous_run(
    cursor: Warehouse, run_directory: Path, previous: Run | None, features: Sequence[str]
) -> list[dict[str, Any]]:
    """The rows of `monitoring`. It also stores the feature profile that the next run compares itself with."""
    record = previous.record if previous else {}
    previous_values = {(row["measure"], row["subject"]): row["value"] for row in record.get("monitoring", ())}
    previous_values |= {(name, None): count for name, count in (record.get("input_counts") or {}).items()}
    counts = RunMetadata(cursor).read("input_counts")
    measured: list[tuple[str, str | None, float]] = [(name, None, count) for name, count in counts.items()]
    measured += _measure_lists(cursor, run_directory / LISTS, previous)
    profile = _profile_features(cursor, features) if features else {}
    (run_directory / FEATURE_PROFILE).write_text(json.dumps(profile), encoding="utf-8")
    if previous and (path := previous.directory / FEATURE_PROFILE).exists():
        drifts = compute_drifts(profile, json.loads(path.read_bytes()))
        largest = sorted(drifts, key=lambda name: -drifts[name])[:_REPORTED_FEATURE_COUNT]
        measured += [("feature_drift", name, drifts[name]) for name in largest]
    rows = []
    for measure, subject, value in measured:
        previous_value = previous_values.get((measure, subject))
        if threshold := {"turnover": _MAX_TURNOVER, "feature_drift": _MAX_DRIFT}.get(measure):
            is_unusual = value > threshold
        else:
            is_unusual = bool(previous_value and abs(value / previous_value - 1) > _MAX_RELATIVE_CHANGE)
        row = {"measure": measure, "subject": subject, "value": round(value, 6), "previous_value": previous_value}
        rows.append(row | {"is_unusual": is_unusual})
    return rows


def compute_drifts(profile: FeatureProfile, previous: FeatureProfile) -> dict[str, float]:
    """The shift of the mean in standard deviations, or the change in the share of nulls if that is larger."""
    drifts = {}
    for name in sorted(profile.keys() & previous.keys()):
        (mean, deviation, null_share), (old_mean, old_deviation, old_null_share) = profile[name], previous[name]
        # A feature that is the same for everyone, such as the week of the year, has no distribution to compare.
        scale = math.sqrt((deviation**2 + old_deviation**2) / 2)
        shift = abs(mean - old_mean) / max(scale, _MIN_RELATIVE_SCALE * abs(old_mean)) if scale > 1e-6 else 0
        drifts[name] = max(shift, abs(null_share - old_null_share))
    return drifts


def _measure_lists(cursor: Warehouse, path: Path, previous: Run | None) -> Iterator[tuple[str, str, float]]:
    """Measures of each task's first list. Turnover is the share of entries that the same user did not have before."""
    old_path = previous.directory / LISTS if previous else None
    for task, name in cursor.fetch_rows("select task, list from lists where list_number = 1 order by task"):
        entries = f"(from {format_parquet_scan(path)} where task = '{task}' and list = '{name}')"
        user_count, coverage = cursor.fetch_rows(f"""
            select count(distinct user_id), count(distinct product_id) / (select count(*) from catalogue) from {entries}
        """)[0]
        yield from (("listed_users", task, user_count), ("coverage", task, coverage))
        if old_path is None or not old_path.exists():
            continue
        scan = format_parquet_scan(old_path)
        task_filter = f"and task = '{task}'" if "task" in cursor.get_column_types(scan) else ""
        turnover = cursor.fetch_scalar(f"""
            with old as (select user_id, product_id from {scan} where list = '{name}' {task_filter})
            select avg((matches.user_id is null)::int)
            from {entries} as entries semi join old using (user_id)
            left join (select distinct * from old) as matches using (user_id, product_id)
        """)
        if turnover is not None:
            yield "turnover", task, turnover


def _profile_features(cursor: Warehouse, features: Sequence[str]) -> FeatureProfile:
    """Today's values of the features that describe a product, a user or the two together."""
    first_profile = cursor.fetch_scalar("select coalesce(min(profile_id), 0) from profiles where snapshot_id = 0")
    profiles = f"""query_id between {first_profile} and {first_profile + _SAMPLED_PROFILES}
        and query_id in (select profile_id from profiles where snapshot_id = 0)"""
    nodes, profile = load_graph().nodes, {}
    for model, names in groupby(sorted(name for name in features if "[" not in name), lambda name: name.split(".")[0]):
        if (node := nodes.get(model)) is None or node.kind == "view":
            continue
        if node.meta.get("grain") == ["snapshot_id", "product_key"]:
            condition = f"snapshot_id = 0 and product_key <= {_SAMPLED_PRODUCTS}"
        elif node.partition_scope == "profile":
            condition = profiles
        else:
            continue
        group = list(names)
        columns = ", ".join(f"{quote_identifier(name.partition('.')[2])}::double" for name in group)
        arrays = cursor.fetch_arrays(f"select {columns} from {node.relation} where {condition}")
        for name, values in zip(group, arrays.values(), strict=True):
            finite = np.asinh(values[np.isfinite(values)])
            if len(values):
                moments = (finite.mean(), finite.std()) if len(finite) else (0, 0)
                profile[name] = [*map(float, moments), 1 - len(finite) / len(values)]
    return profile
