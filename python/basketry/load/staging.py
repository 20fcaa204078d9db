"""The temporary table `staged`: the mapped columns of some files, in the files' own row order."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from basketry.errors import InputError
from basketry.identifiers import EMAIL_PATTERN, normalise_user_id
from basketry.load import limits
from basketry.load.context import BadRow, LoadContext
from basketry.load.mapping import MappedTable
from basketry.load.table import CELL_ERRORS, NULL_WORDS, get_trimmed_sql
from basketry.warehouse import quote_list, quote_literal

# A field, the SQL condition under which its value is invalid, and the reason.
type Check = tuple[str, str, str]

ID_FIELDS = ("user_id", "product_id", "order_id", "session_id", "variant_group", "line_id")
DATE_FIELDS = ("occurred_at", "starts_on", "ends_on")
NUMBER_FIELDS = {"quantity", "price", "line_total", "position", "order_number", "days_since_prior_order", "hour"}
NUMBER_FIELDS |= {"age", "cost", "reach", "discount"}
TOTAL_PATTERN = r"(?i)((grand|sub)[ -]?)?(totals?|sum|summe|gesamt|gesamtsumme)\b"
_GUEST_WORDS = (*NULL_WORDS, "guest", "anonymous", "unknown", "(not set)", "walk-in", "walk-in customer")


class StagedRows:
    """A row is identified by its `rowid`. Its `file` is an index into `sources`, and `filter` a layout's filter."""

    def __init__(self, context: LoadContext, sources: Sequence[MappedTable]) -> None:
        self.context, self.sources, self.malformed_count = context, sources, 0
        self.fields = list(dict.fromkeys(field for source in sources for field in source.columns))
        self.types = {field: self._get_type(field) for field in self.fields}
        self.text_fields = [field for field in self.fields if self.types[field] == "varchar"]
        self.id_checks: list[Check] = []
        self._guest_ids = quote_list(map(normalise_user_id, context.settings.guest_ids or ()))
        definitions = ", ".join(f"{field} {data_type}" for field, data_type in self.types.items())
        context.execute(f"create or replace temp table staged (file integer, filter varchar, {definitions})")
        for file, source in enumerate(sources):
            columns = [f"{self._get_cell_sql(source, field)} as {field}" for field in source.columns]
            if cases := " ".join(f"when {sql} then {quote_literal(name)}" for name, sql in source.filters.items()):
                columns.append(f"case {cases} end as filter")
            rows = "file_rows"
            if any("over (" in column for column in columns):
                rows = "(select *, row_number() over () as row_index from file_rows) order by row_index"
            statement = f"insert into staged by name select {file} as file, {', '.join(columns)} from {rows}"
            self.malformed_count += source.table.read(context, statement)
        for field in self.text_fields:
            self._normalise_values(field)

    def find_first_row(self, field: str, condition: str, reason: str) -> BadRow | None:
        rows = self._locate_rows(
            f"select file, rowid, '{field}', {field}::varchar, '' from staged where {condition} order by rowid limit 1"
        )
        return rows[0]._replace(reason=reason) if rows else None

    def get_error_sql(self, checks: Iterable[Check]) -> str:
        """SQL for the (field, value, reason) of the first check that a row fails, or null."""
        cases = " ".join(
            f"when {condition} then ['{field}', {field}::varchar, {quote_literal(reason)}]"
            for field, condition, reason in checks
            if field in self.fields
        )
        return f"case {cases} end" if cases else "null::varchar[]"

    def get_header_row_sql(self, fields: Iterable[str]) -> str:
        """SQL for whether a row repeats the header, as in concatenated files."""
        conditions = []
        for field in filter(self.text_fields.__contains__, fields):
            headers = {s.table.headers[index] for s in self.sources for index in s.columns.get(field, ())}
            conditions.append(f"{field} in ({', '.join(map(quote_literal, sorted(headers)))})")
        return f"({' and '.join(conditions) or 'false'})"

    def reject_rows(self, relation: str) -> int:
        """Refuse or set aside the rows of `relation` whose `error` is not null, and return their count."""
        rows = f"{relation} where error is not null"
        if row_count := int(self.context.fetch_scalar(f"select count(*) from {rows}")):
            limit = "limit 1" if self.context.settings.bad_rows == "refuse" else ""
            query = f"select file, row_id, error[1], error[2], error[3] from {rows} order by row_id {limit}"
            self.context.reject_rows(self._locate_rows(query), row_count)
        return row_count

    def _locate_rows(self, query: str) -> list[BadRow]:
        located = []
        for file, group in groupby(self.context.execute(query), key=lambda row: row[0]):
            rows, source = list(group), self.sources[file]
            first_id = self.context.fetch_scalar(f"select min(rowid) from staged where file = {file}")
            lines = source.table.find_line_numbers({row[1] - first_id for row in rows})
            for _, row_id, field, value, reason in rows:
                header = source.table.headers[source.columns[field][0]] if field in source.columns else field
                located.append(BadRow(source.table.file.label, lines[row_id - first_id], header, value, reason))
        return located

    def _get_type(self, field: str) -> str:
        """A number or date that is typed in every file is not converted to text."""
        is_date = field in DATE_FIELDS and "time" not in self.fields
        expected = "double" if field in NUMBER_FIELDS else "timestamp" if is_date else "varchar"
        types = {s.table.typed_columns.get(i, ("",))[0] for s in self.sources for i in s.columns.get(field, ())}
        return expected if types == {expected} else "varchar"

    def _get_cell_sql(self, source: MappedTable, field: str) -> str:
        table, indexes = source.table, source.columns[field]
        if self.types[field] != "varchar":
            return f"coalesce({', '.join(table.typed_columns[index][1] for index in indexes)})"
        texts = [
            # The added zero keeps a stored 1.234 from being read as a thousand and more.
            rf"regexp_replace({table.get_text_sql(index)}, '\.\d{{3}}$', '\00')"
            if field in NUMBER_FIELDS and (index in table.decimal_point_columns or index in table.typed_columns)
            else table.get_text_sql(index)
            for index in indexes
        ]
        empty = f"{quote_list(NULL_WORDS)}{f' || {self._guest_ids}' * (field == 'user_id')}"
        preferred = [
            f"if(list_contains({empty}, lower({text})), null, {text})" for text in map(get_trimmed_sql, texts[:-1])
        ]
        return f"coalesce({', '.join([*preferred, texts[-1]])})"

    def _normalise_values(self, field: str) -> None:
        """Normalise each distinct value once, and update only the rows that change."""
        value = "trimmed"
        if field in ID_FIELDS:
            # Exports write ="007" or '007 to keep a spreadsheet from dropping the zeros.
            value = r"""case when trimmed like '="%"' then nullif(trimmed[3:-2], '')
                when trimmed like '''%' then regexp_replace(trimmed, '^''([\d=+@-])', '\1') else trimmed end"""
        # "None" and "Null" can be the names of products.
        nulls = {"user_id": _GUEST_WORDS, "product_id": ("#n/a", "\\n", "(not set)")}.get(
            field, (*NULL_WORDS, "(not set)")
        )
        is_null = f"lower(text) in {quote_list(nulls)}" if field in ID_FIELDS else "false"
        if field in ("name", "category", "department", "channel", "image"):
            is_null = f"text in {CELL_ERRORS}"
        text = "text"
        if field == "user_id":
            text = f"if(contains(text, '@') and regexp_full_match(text, '{EMAIL_PATTERN}'), lower(text), text)"
            is_null += f" or {text} in {self._guest_ids}"
        is_corrupt = rf"({field} in {CELL_ERRORS} or regexp_full_match({field}, '\d[.,]\d+E\+\d\d'))"
        self.context.execute(f"""
            create or replace temp table distinct_values as
            select original, if({is_null}, null, {text}) as {field}
            from (select *, {value} as text from (
                select original, {get_trimmed_sql("original")} as trimmed
                from (select distinct {field} as original from staged)
            ))""")
        changes = f"distinct_values where original is distinct from {field}"
        [(max_bytes, has_changes, has_corrupt_ids, has_float_ids)] = self.context.execute(f"""
            select max(strlen(original)), bool_or(original is distinct from {field}),
                bool_or({is_corrupt if field in ID_FIELDS else "false"}), bool_or({field} like '%_.0')
            from distinct_values""")
        if (max_bytes or 0) > limits.MAX_LINE_BYTES:
            reason = f"is longer than {limits.MAX_LINE_BYTES:,} bytes, the limit"
            raise InputError(f"{self.find_first_row(field, f'strlen({field}) = {max_bytes}', reason)}. Shorten it.")
        if has_changes:
            self.context.execute(f"""
                update staged set {field} = changes.{field} from (from {changes}) as changes
                where staged.{field} = changes.original""")
        if has_corrupt_ids:
            self.id_checks.append(
                (field, is_corrupt, "is an id that a spreadsheet has rounded, or replaced with an error")
            )
        if has_float_ids and field in ID_FIELDS:
            self._remove_float_suffix(field)

    def _remove_float_suffix(self, field: str) -> None:
        """A file's column loses `.0` if all its ids end so, unless the other files spell an id with it."""
        is_label = f"{self.get_header_row_sql([field])} or regexp_full_match({field}, '{TOTAL_PATTERN}.*')"
        loaded = "null::varchar" if field in ("variant_group", "line_id") else field
        self.context.execute(f"""
            with float_files as (
                select file from (select distinct file, {field} from staged)
                group by file having bool_and({field} like '%_.0' or {is_label})
            ),
            loaded as (select distinct {loaded} as id from events where id is not null),
            others as (
                select distinct {field} as id from staged where id is not null and file not in (from float_files)
            )
            update staged set {field} = {field}[:-3]
            where {field} like '%_.0' and {field} not in (from loaded) and if(
                file in (from float_files),
                {field} not in (from others),
                {field}[:-3] in (from loaded except from others)
            )""")
        if field == "user_id":
            self.context.execute(f"update staged set user_id = null where user_id in {self._guest_ids}")
