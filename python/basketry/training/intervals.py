"""Paired bootstrap intervals of every list's headline metric on test, for everyone and for each segment."""

import itertools
from typing import Any

import numpy as np

from basketry.training.arrays import Columns, find_offsets, select_rows
from basketry.training.bootstrap import compute_paired_intervals
from basketry.warehouse import Warehouse

# One row per interval group, user, strategy and part. The list `overall` has a part for each weighted list.
_USER_RESULTS = """
    with results as (
        select results.*, lists.overall_weight from query_results as results inner join lists using (task, list)
        where fold = 'test'
    ),
    parts as (
        select * exclude (overall_weight), list as part, 1 as weight from results
        union all
        select * exclude (overall_weight) replace ('overall' as list), list, overall_weight from results
        where overall_weight > 0
        qualify count(distinct list) over (partition by task, strategy) = count(distinct list) over (partition by task)
    ),
    summed as (
        select task, list, segments.name as segment, user_key, strategy, part, weight,
            round(sum(numerator), 9)::double as numerator, round(sum(denominator), 9)::double as denominator
        from parts, unnest([parts.segment, 'everyone']) as segments (name)
        group by all
    )
    select dense_rank() over (order by task, list, segment) as group_id, * from summed order by group_id
"""


def write_intervals(warehouse: Warehouse) -> None:
    results = warehouse.fetch_arrays(_USER_RESULTS)
    offsets = find_offsets(results["group_id"])
    warehouse.delete_rows("intervals")
    for start, stop in itertools.pairwise(offsets):
        rows = select_rows(results, np.arange(start, stop))
        columns = _compute_intervals(rows)
        keys = {name: [rows[name][0]] * len(columns["strategy"]) for name in ("task", "list", "segment")}
        warehouse.append_rows("intervals", keys | columns)


def _compute_intervals(rows: Columns) -> dict[str, Any]:
    (users, user_indices), (names, strategy_indices), (parts, part_indices) = (
        np.unique(values.astype(str) if values.dtype == object else values, return_inverse=True)
        for values in (rows["user_key"], rows["strategy"], rows["part"])
    )
    numerators, denominators = np.zeros((2, len(users), len(names), len(parts)))
    numerators[user_indices, strategy_indices, part_indices] = rows["numerator"]
    denominators[user_indices, strategy_indices, part_indices] = rows["denominator"]
    weights = np.zeros(len(parts))
    weights[part_indices] = rows["weight"]
    intervals = compute_paired_intervals(numerators, denominators, weights=weights)
    first, second = np.indices((len(names), len(names))).reshape(2, -1)
    columns: dict[str, Any] = {"strategy": names[first], "other": names[second], "users": [len(users)] * len(first)}
    columns |= {name: values[first] for name, values in vars(intervals.metric).items()}
    for name, interval in {"difference": intervals.difference, "lift": intervals.lift}.items():
        columns |= {
            name: interval.value.ravel(),
            f"{name}_low": interval.low.ravel(),
            f"{name}_high": interval.high.ravel(),
        }
    return columns
