"""Custom features that depend on the cart: their own SQL, on one request's rows, in an in-memory DuckDB."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketry.warehouse import Warehouse, format_parquet_scan, quote_identifier


class Replay:
    """The request's query_id is its profile's, so the stored rows of the profile join to it."""

    def __init__(self, directory: Path, plan: Mapping[str, Any]) -> None:
        self._steps = {step["name"]: step for step in plan["steps"]}
        self._lock = Lock()
        self._warehouse = warehouse = Warehouse.open_in_memory()
        database = quote_identifier(plan["database"])
        warehouse.execute(f"set threads = 1; attach ':memory:' as {database}; use {database}")
        for step in self._steps.values():
            relation, columns = step["relation"], step["columns"]
            warehouse.execute(f"create schema if not exists {relation.partition('.')[0]}")
            if "file" in step:
                condition = "query_id = getvariable('profile_id')" if "query_id" in columns else "true"
                scan, names = format_parquet_scan(directory / step["file"]), ", ".join(map(quote_identifier, columns))
                warehouse.execute(f"create view {relation} as select {names} from {scan} where {condition}")
            elif "sql" in step:
                warehouse.execute(f"create view {relation} as {step['sql']}")
            else:
                definitions = ", ".join(f"{name} {data_type}" for name, data_type in columns.items())
                warehouse.execute(f"create table {relation} ({definitions})")

    def compute_features(
        self,
        query: Mapping[str, Any],
        inputs: Mapping[str, Mapping[str, Any]],
        products: Mapping[str, NDArray[Any]],
        features: Sequence[Mapping[str, Any]],
    ) -> NDArray[np.float32]:
        """By feature and product. `query` and `inputs` are the request's rows; `products` has keys and slots."""
        with self._lock:
            warehouse = self._warehouse
            warehouse.execute(f"set variable profile_id = {query['query_id']}; begin")
            try:
                warehouse.execute(self._format_query_table(query))
                for name in self._steps.keys() & {"queries", "scored_queries"}:
                    columns = self._steps[name]["columns"]
                    relation = self._steps[name]["relation"]
                    warehouse.execute(f"insert into {relation} select {', '.join(columns)} from request_query")
                for name in self._steps.keys() & inputs.keys():
                    row_count = len(inputs[name]["product_key"])
                    rows = {"query_id": [query["query_id"]] * row_count, **inputs[name]}
                    warehouse.append_rows(self._steps[name]["relation"], rows)
                warehouse.connection.register("request_products", dict(products))
                return np.array(list(warehouse.fetch_arrays(self._format_select(features)).values()), np.float32)
            finally:
                warehouse.execute("rollback")

    def _format_query_table(self, query: Mapping[str, Any]) -> str:
        values = ", ".join(f"{'null' if value != value else repr(value)} as {name}" for name, value in query.items())
        return f"""
            create temp table request_query as
            select * from (select {values}, 'live' as fold, 0 as group_snapshot_id)
            left join {self._steps["profiles"]["relation"]} on query_id = profile_id
        """

    def _format_select(self, features: Sequence[Mapping[str, Any]]) -> str:
        joins, values = {}, []
        for index, feature in enumerate(features):
            step, alias = self._steps[feature["table"]], f"{feature['table']}_{feature['slot']}"
            sides = {key: f"request_query.{key}" for key in ("query_id", "snapshot_id", "user_key", "segment_key")}
            sides |= {"product_key": "products.product_key", "group_key": f"products.{feature['slot']}"}
            conditions = [f"{alias}.{key} = {side}" for key, side in sides.items() if key in step["columns"]]
            joins[alias] = f"left join {step['relation']} as {alias} on {' and '.join(conditions)}"
            values.append(f"coalesce(cast({alias}.{feature['column']} as float), cast('NaN' as float)) as f{index}")
        return f"""
            select {", ".join(values)} from request_products as products cross join request_query
            {" ".join(joins.values())} order by products.product_key
        """
