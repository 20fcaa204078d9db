"""Detecting custom SQL that reads past its query's cutoff, which no lineage shows.

Each custom model is computed again as if nothing had happened after a backtest snapshot. Its rows of that snapshot
must not change.
"""

import re
from collections.abc import Callable, Mapping

from basketry.build.features import KEYS
from basketry.build.graph import Graph, Node
from basketry.errors import UsageError
from basketry.warehouse import Warehouse, quote_identifier

_SCHEMA = "main_future_check"
_RELATION_PATTERN = re.compile(r'"[^"]+"\."(main|main_internal)"\."(\w+)"')
# These say which snapshots exist, and nothing about any event.
_CALENDAR_MODELS = ("snapshots", "snapshot_periods")
# Sums of floats depend on the order of their rows.
_RELATIVE_TOLERANCE = 1e-4
# Ties, any_value and random() also change a result. A change counts if it is this many times what shuffling causes.
_MIN_NOISE_RATIO = 3
_SHUFFLE_COUNT = 4
# Other queries' open carts are in the future too. Those with odd ids are removed, and the rest are compared.
_HAS_VISIBLE_CART = "query_id % 2 = 0"


def check_custom_models(warehouse: Warehouse, graph: Graph, compiled_sql: Mapping[str, str]) -> None:
    """Check each task's oldest and latest snapshot. `compiled_sql` has the SQL that each model was built from."""
    snapshots = warehouse.fetch_rows("""
        select distinct unnest([min(snapshot_id), max(snapshot_id)]) from task_snapshots group by task order by 1 desc
    """)
    for name in graph.topological_order:
        if compiled_sql.get(name):
            for (snapshot_id,) in snapshots:
                _SnapshotCheck(warehouse, graph, graph.nodes[name], compiled_sql[name], snapshot_id).run()


class _SnapshotCheck:
    def __init__(self, warehouse: Warehouse, graph: Graph, node: Node, sql: str, snapshot_id: int) -> None:
        self._warehouse, self._node, self._snapshot_id = warehouse, node, snapshot_id
        names = {name for _, name in _RELATION_PATTERN.findall(sql)} & graph.nodes.keys()
        self._parents = [graph.nodes[name] for name in sorted(names)]
        self._sql = _RELATION_PATTERN.sub(
            lambda match: f'{_SCHEMA}."{match[2]}"' if match[2] in names else match[0], sql
        )
        self._columns = list(warehouse.get_column_types(node.relation))

    def run(self) -> None:
        if not {"query_id", "snapshot_id"} & set(self._columns):
            return
        changes = self._measure_changes(lambda parent: f"where {self._format_past_condition(parent)}")
        for seed in range(_SHUFFLE_COUNT):
            if not any(changes.values()):
                return
            noise = self._measure_changes(lambda _, seed=seed: f"order by hash(parent, {seed})")  # type: ignore[misc]
            changes = {name: change for name, change in changes.items() if change > _MIN_NOISE_RATIO * noise[name]}
        if changes:
            raise UsageError(
                f"The model {self._node.name} reads past its query's cutoff: in snapshot {self._snapshot_id}, "
                f"{next(iter(changes))} when later events are removed. That leaks the future into the backtest. "
                "Keep snapshot_id or query_id in every join, window and group by."
            )

    def _format_past_condition(self, parent: Node) -> str:
        """Which rows of a parent existed at the snapshot's cutoff. A higher snapshot_id or period is older."""
        columns, snapshot_id = self._warehouse.get_column_types(parent.relation), self._snapshot_id
        if parent.name in _CALENDAR_MODELS:
            return "true"
        if parent.name == "population":
            # Later snapshots keep their older events, since period_events reads every period from snapshot 0.
            return f"snapshot_id + periods_ago >= {snapshot_id}"
        if "query_id" in columns:
            condition = f"query_id in (select query_id from query_index where snapshot_id >= {snapshot_id})"
            return f"{condition} and {_HAS_VISIBLE_CART}" if parent.name == "cart_events" else condition
        for column in ("snapshot_id", "period"):
            if column in columns:
                return f"{column} >= {snapshot_id}"
        # A feature model without a time is as of today.
        return "false" if parent.is_under("models/features") else "true"

    def _measure_changes(self, format_clause: Callable[[Node], str]) -> dict[str, float]:
        """Compute the model from parents with this clause. Returns the size of each kind of change, by description."""
        condition = f"snapshot_id = {self._snapshot_id}"
        if "query_id" in self._columns:
            condition = f"query_id in (select query_id from query_index where {condition})"
            if any(parent.name == "cart_events" for parent in self._parents):
                condition += f" and {_HAS_VISIBLE_CART}"
        keys = [name for name in self._columns if name in KEYS]
        measures = {
            "its set of rows changes": "count(*) filter (where built.is_present is null or again.is_present is null)"
        }
        for name in self._columns:
            if name not in keys:
                built, again = (f"try_cast({side}.{quote_identifier(name)} as double)" for side in ("built", "again"))
                difference = f"case when isfinite({built} - {again}) then abs({built} - {again}) else 1 end"
                tolerance = f"case when isfinite({built}) then {_RELATIVE_TOLERANCE} * abs({built}) + 1e-9 else 0 end"
                measures[f'its column "{name}" changes'] = f"""
                    coalesce(sum({difference}) filter (
                        where built.is_present and again.is_present
                            and {built} is distinct from {again} and {difference} > {tolerance}
                    ), 0)
                """
        self._warehouse.execute(f"create schema {_SCHEMA}")
        try:
            for parent in self._parents:
                view = f"{_SCHEMA}.{parent.name}"
                self._warehouse.execute(
                    f"create view {view} as from {parent.relation} as parent {format_clause(parent)}"
                )
            (changes,) = self._warehouse.fetch_rows(f"""
                select {", ".join(measures.values())}
                from (select *, true as is_present from {self._node.relation} where {condition}) as built
                full join (select *, true as is_present from (\n{self._sql}\n) where {condition}) as again
                    on {" and ".join(f"built.{key} is not distinct from again.{key}" for key in keys)}
            """)
        finally:
            self._warehouse.execute(f"drop schema {_SCHEMA} cascade")
        return dict(zip(measures, changes, strict=True))
