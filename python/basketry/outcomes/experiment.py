"""The published assignment of users to groups, and the comparison of the groups."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np

from basketry.outcomes.models import open_overrides
from basketry.outcomes.scoring import get_experiment_key
from basketry.outcomes.statistics import MIN_GROUP_SIZE, compute_sample_ratio_p_value, estimate_effect
from basketry.publish.layout import ASSIGNMENTS, FORMAT_VERSION
from basketry.publish.run import Run
from basketry.warehouse import Warehouse, format_parquet_scan

_MIN_SAMPLE_RATIO_P_VALUE = 0.001


def update_experiment(
    warehouse: Warehouse, settings: dict[str, Any], current: Run | None, runs: Sequence[Run], path: Path
) -> list[dict[str, Any]]:
    """Write today's assignment to `path`, and return the rows of `experiment_results`.

    The experiment continues if the current run has the same salt and share, and otherwise starts today.
    """
    salt, share, as_of = settings["experiment_salt"], settings["control_share"], settings["as_of"]
    previous = "(select null::varchar as user_id, null::date as assigned_on)"
    if current and get_experiment_key(current) == (salt, share) and (current.directory / ASSIGNMENTS).exists():
        previous = format_parquet_scan(current.directory / ASSIGNMENTS)
    with open_overrides(warehouse) as models:
        cursor = models.cursor
        models.override(
            "assignments",
            f"""select users.*, settings.experiment_salt, least(previous.assigned_on, settings.as_of) as assigned_on
            from user_assignments as users left join {previous} as previous using (user_id) cross join settings""",
        )
        sql = "select * exclude (user_key) from run_assignments order by user_id"
        cursor.write_parquet(sql, path, {"basketry_format_version": FORMAT_VERSION})
        starts_on = cursor.fetch_scalar("select min(assigned_on) from run_assignments")
        if starts_on is None or starts_on == as_of:
            return []
        models.override_from_file("user_totals")
        totals = cursor.fetch_arrays("from run_user_totals")
    # If this salt had a control group before, the earlier orders hold its effect, which CUPED would subtract.
    has_earlier_exposure = any(
        run.record.get("is_migrated") or (run.settings.get("as_of") or "") < str(starts_on)
        for run in runs
        if run.is_published and (key := get_experiment_key(run))[0] == salt and key[1] > 0
    )
    dates = {"experiment_salt": salt, "starts_on": str(starts_on), "ends_on": str(as_of - timedelta(1))}
    return [row | dates for row in compare_groups(totals, share, use_cuped=not has_earlier_exposure)]


def compare_groups(totals: dict[str, Any], control_share: float, use_cuped: bool = True) -> list[dict[str, Any]]:
    """`totals` has the columns of user_totals.sql. The first row is the primary metric."""
    is_control, day_counts = totals["is_control"], totals["day_count"]
    control_count, treated_count = int(is_control.sum()), int((~is_control).sum())
    p_value = compute_sample_ratio_p_value(control_count, treated_count, control_share)
    metrics = {name: (totals[name], totals[f"{name}_before"] * day_counts) for name in ("revenue", "orders")}
    metrics["purchase_rate"] = np.sign(totals["orders"]), np.log1p(metrics["orders"][1] / 91)
    if not totals["revenue"].any() and not totals["revenue_before"].any():
        del metrics["revenue"]
    rows = []
    for metric, (values, before) in metrics.items():
        row: dict[str, Any] = {
            "metric": metric,
            "verdict": "too_few_users",
            "treated_mean": float(values[~is_control].mean()) if treated_count else None,
            "control_mean": float(values[is_control].mean()) if control_count else None,
            **dict.fromkeys(("difference", "difference_low", "difference_high", "variance_reduction")),
            "treated_users": treated_count,
            "control_users": control_count,
            "sample_ratio_p_value": p_value,
        }
        if min(control_count, treated_count) >= MIN_GROUP_SIZE:
            covariates = np.column_stack([day_counts, before * use_cuped])
            effect = estimate_effect(values, is_control, covariates, int(day_counts.max()))
            verdict = "better" if effect.difference_low > 0 else "worse" if effect.difference_high < 0 else "undecided"
            row |= asdict(effect) | {"verdict": verdict}
        rows.append(row | ({"verdict": "invalid"} if p_value < _MIN_SAMPLE_RATIO_P_VALUE else {}))
    return rows
