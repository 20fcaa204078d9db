"""Which objects in the warehouse are Basketry's, and carrying the user's own into a new warehouse."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import duckdb

from basketry.errors import UsageError
from basketry.publish.metadata import TABLE, RunMetadata
from basketry.publish.run import list_version_1_relations
from basketry.warehouse import INTERNAL_SCHEMA, Warehouse, quote_identifier, quote_literal

_RELATIONS = """
    select schema_name, table_name, table_oid, true as is_table from duckdb_tables()
    where database_name = current_database()
    union all
    select schema_name, view_name, view_oid, false from duckdb_views()
    where database_name = current_database() and not internal
    order by 3
"""
_OTHER_OBJECTS = f"""
    select count(*) from (
        select database_name from duckdb_schemas() where schema_name not in ('main', '{INTERNAL_SCHEMA}')
        union all select database_name from duckdb_functions() where not internal
        union all select database_name from duckdb_types() where not internal
        union all select database_name from duckdb_sequences()
    )
    where database_name = current_database()
"""


def list_relations(warehouse: Warehouse) -> set[str]:
    """The tables and views of the main schema, which Basketry shares with the user."""
    return {name for schema, name, *_ in warehouse.fetch_rows(_RELATIONS) if schema == "main"}


def find_owned_relations(warehouse: Warehouse, list_project_relations: Callable[[], set[str]]) -> set[str]:
    existing, metadata = list_relations(warehouse), RunMetadata(warehouse)
    owned, relations = set(metadata.read("owned_relations") or ()), warehouse.fetch_rows(_RELATIONS)
    if not owned and metadata.read("load"):
        owned = list_version_1_relations() | set(metadata.read("compiled") or ())
    # Plain dbt, run in a checkout, records nothing. It is recognised by the model that every other depends on.
    has_models = "settings" in existing or any(row[:2] == (INTERNAL_SCHEMA, "settings") for row in relations)
    if has_models and {"load_counts", "recipe"} <= existing and "plan" not in owned:
        owned |= list_project_relations()
    return owned & existing


def copy_user_objects(source: Warehouse, source_path: Path, target_path: Path, owned: set[str]) -> None:
    """Create `target_path` with every object of `source` but the `owned` relations."""
    user_relations = [
        row
        for row in source.fetch_rows(_RELATIONS)
        if row[0] != INTERNAL_SCHEMA and (row[0] != "main" or row[1] not in owned)
    ]
    if not user_relations and not source.fetch_scalar(_OTHER_OBJECTS):
        return
    try:
        source.execute(f"attach {quote_literal(target_path)} as staged (read_write)")
        try:
            source.execute("copy from database warehouse to staged (schema)")
            for schema, name, _, is_table in user_relations:
                if is_table:
                    table = quote_identifier(schema, name)
                    source.execute(f"insert into staged.{table} select * from warehouse.{table}")
        finally:
            source.execute("detach staged")
    except duckdb.ProgrammingError, duckdb.IntegrityError:
        # Generated columns and cyclic foreign keys can't be inserted table by table.
        target_path.unlink(missing_ok=True)
        source_path.copy(target_path)
    with closing(Warehouse.open_writable(target_path)) as target:
        target.drop_relations(owned)
        target.execute(f"drop schema if exists {INTERNAL_SCHEMA} cascade")


class UserRelations:
    """The user's relations when a command starts, so that a model of the same name can't replace one unnoticed."""

    def __init__(self, warehouse: Warehouse, owned: set[str]) -> None:
        self._warehouse = warehouse
        self.names = list_relations(warehouse) - owned
        self._fingerprints = self._compute_fingerprints()

    def check_unchanged(self) -> None:
        for name, _ in sorted(self._fingerprints.items() - self._compute_fingerprints().items()):
            raise UsageError(
                f'The warehouse has your own table or view "{name}", and Basketry needs that name. '
                "Rename it, or move it to another schema."
            )

    def record_ownership(self) -> None:
        owned = list_relations(self._warehouse) - self.names | {TABLE}
        RunMetadata(self._warehouse).write(owned_relations=sorted(owned))

    def _compute_fingerprints(self) -> dict[str, tuple[int, int]]:
        """A replaced relation has a new object id, and a table that was written to usually has a new row count."""
        fetch_scalar = self._warehouse.fetch_scalar
        return {
            name: (oid, fetch_scalar(f"select count(*) from {quote_identifier(name)}") if is_table else 0)
            for schema, name, oid, is_table in self._warehouse.fetch_rows(_RELATIONS)
            if schema == "main" and name in self.names
        }
