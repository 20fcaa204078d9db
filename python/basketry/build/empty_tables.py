"""Explaining a query without rows. The description of a table that can be empty has a sentence that says when."""

import re

from basketry.build.leakage import list_table_references
from basketry.warehouse import Warehouse, quote_identifier

_REASON_PATTERN = re.compile(r"\bEmpty (.*)", re.DOTALL)


def describe_empty_tables(warehouse: Warehouse, sql: str) -> list[str]:
    """A message for each documented table that `sql` names and that has no rows."""
    referenced = list_table_references(warehouse, sql)
    comments = warehouse.fetch_rows("""
        select table_name, table_comment from information_schema.tables
        where table_catalog = current_database() and table_schema = 'main' order by all
    """)
    return [
        f"{name} has no rows. It is empty {reason[1]}"
        for name, comment in comments
        if name in referenced
        and (reason := _REASON_PATTERN.search(comment or ""))
        and not warehouse.fetch_rows(f"select 1 from {quote_identifier(name)} limit 1")
    ]
