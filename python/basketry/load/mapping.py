"""Mapping a file's columns to fields: by the recipe, or else by header, checked against a sample of the rows."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from basketry.errors import InputError
from basketry.input_settings import Headers
from basketry.load import plausibility
from basketry.load.context import LoadContext, format_value, format_values
from basketry.load.files import File
from basketry.load.layouts import detect_layout, list_known_headers
from basketry.load.sources import open_table
from basketry.load.table import NULL_WORDS, get_trimmed_sql, normalise_header

_SAMPLE_ROWS = 5_000
_COLUMN_REFERENCE = re.compile(r"\$\{(.*?)\}")
_PERSONAL_DATA = re.compile(r"(?<=\S)[^\s@]+(?=@)|(?<=\d{3})\d{4,}|(?<=\+\d)[\d ()-]{6,}")
# Without these, rules would no longer hold, so a saved column may not disappear in silence.
_RULE_FIELDS = ("is_available", "category", "department", "variant_group")


class MappedTable:
    """A table, its layout and `columns`: the column indexes of each field, of which a row takes the first filled."""

    def __init__(self, context: LoadContext, file: File, role: str, configured: Mapping[Any, Headers], **options: Any):
        self.setting = "columns" if role == "events" else f"{role.removesuffix('s')}_columns"
        requested = {field: [names] if isinstance(names, str) else names or [] for field, names in configured.items()}
        known_headers = list_known_headers().union(*(map(normalise_header, names) for names in requested.values()))
        self.table = table = open_table(context, file, known_headers, **options)
        self.keys = [normalise_header(header) for header in table.headers]
        self.layout = detect_layout(role, self.keys)
        self._layout_columns: set[int] = set()
        self.filters = dict(self._render_rules("filters"))
        for header, sql in list(self._render_rules("derived")):
            self._layout_columns.add(len(self.keys))
            table.text_expressions[len(self.keys)] = sql
            table.headers.append(header)
            self.keys.append(normalise_header(header))
        self.sample = self._read_sample(context)
        # The recipe was written for one export. A live file or a later export may have other columns.
        self._absent = [(f, h) for f, names in requested.items() for h in names if normalise_header(h) not in self.keys]
        present = {
            f: [self._find_column(f, h) for h in names if (f, h) not in self._absent] for f, names in requested.items()
        }
        self.columns = {field: indexes for field, indexes in present.items() if indexes}
        self.configured_fields = {field for field in requested if present[field] or not requested[field]}
        self._detect_columns(is_checked=role == "events")

    def list_candidates(self, field: str) -> list[int]:
        """Return the columns with a usual header for `field`, best first, except those of other fields."""
        used = {index for other, indexes in self.columns.items() if other != field for index in indexes[:1]}
        names = dict.fromkeys(self.layout["headers"][field])
        return [index for name in names for index, key in enumerate(self.keys) if key == name and index not in used]

    def get_values(self, field: str) -> list[str | None]:
        return self.sample[self.columns[field][0]] if field in self.columns else [None] * len(self.sample[0])

    def select_column(self, field: str, index: int) -> None:
        """Map a field to a column, and to the columns that replace its empty values."""
        names = self.layout["fallbacks"].get(field, "").split()
        fallbacks = [self.keys.index(name) for name in names if name in self.keys]
        self.columns[field] = list(dict.fromkeys([index, *fallbacks]))

    def copy_column(self, source_field: str, field: str) -> None:
        if field not in self.columns and field not in self.configured_fields and source_field in self.columns:
            self.columns[field] = self.columns[source_field]

    def list_unread_columns(self) -> list[int]:
        used = self._layout_columns.union(*self.columns.values())
        return [index for index, header in enumerate(self.table.headers) if header and index not in used]

    def has_unknown_columns(self) -> bool:
        return any(self.keys[index] not in list_known_headers() for index in self.list_unread_columns())

    def check_configured_headers(self) -> None:
        """Refuse a header in the recipe that the file lacks, if it may be misspelt or the column renamed."""
        for field, header in self._absent:
            if field in self.columns:
                is_safe = normalise_header(header) in list_known_headers()
                is_safe |= self.keys[self.columns[field][0]] == normalise_header(field)
            else:
                is_safe = not (self.has_unknown_columns() or (self.setting != "columns" and field in _RULE_FIELDS))
            if not is_safe:
                self._find_column(field, header)

    def require_fields(self, *fields: str, hint: str = "") -> None:
        """Raise one error that names every missing field, shows the columns and gives the recipe's lines."""
        if not (missing := [field for field in fields if field not in self.columns]):
            return
        lines = [f"{self.table.file.label}: has no column for {', '.join(missing)}. Its columns, with sample values:"]
        for header, values in list(zip(self.table.headers, self.sample, strict=True))[:60]:
            examples = [
                _PERSONAL_DATA.sub("***", value)[:30] for value in list(dict.fromkeys(filter(None, values)))[:2]
            ]
            lines.append(f"  {format_value(_PERSONAL_DATA.sub('***', header))}: {format_values(examples)}")
        lines += [f"{hint}Add these lines to basketry.yml, with each column's header:", "input:", f"  {self.setting}:"]
        for field in missing:
            likely = [
                i for i in self.list_unread_columns() if plausibility.resembles(field, self.keys[i], self.sample[i])
            ]
            lines.append(f"    {field}: {format_value(self.table.headers[likely[0]]) if likely else 'HEADER'}")
        raise InputError("\n".join(lines))

    def dump_mapping(self) -> dict[str, Headers]:
        headers = {field: [self.table.headers[index] for index in indexes] for field, indexes in self.columns.items()}
        return {field: names if len(names) > 1 else names[0] for field, names in headers.items()}

    def describe_mapping(self) -> str:
        headers = {
            f: " or ".join(format_value(self.table.headers[i]) for i in found) for f, found in self.columns.items()
        }
        return ", ".join(field if names == f'"{field}"' else f"{field} = {names}" for field, names in headers.items())

    def _render_rules(self, section: str) -> Iterator[tuple[str, str]]:
        """Yield the layout's rules whose first column exists. A column that the file lacks is null."""

        def find_index(pattern: str) -> int | None:
            return next((index for index, key in enumerate(self.keys) if re.fullmatch(pattern, key)), None)

        def render_reference(match: re.Match[str]) -> str:
            if (index := find_index(match[1])) is None:
                return "null::varchar"
            self._layout_columns.add(index)
            return get_trimmed_sql(self.table.get_text_sql(index))

        for name, sql in self.layout[section].items():
            if find_index(_COLUMN_REFERENCE.findall(sql)[0]) is not None:
                yield name, f"({_COLUMN_REFERENCE.sub(render_reference, sql)})"

    def _read_sample(self, context: LoadContext) -> list[list[str | None]]:
        columns = ", ".join(f"left({self.table.get_text_sql(index)}, 200)" for index in range(len(self.keys)))
        rows = f"(select *, row_number() over () as row_index from (from file_rows limit {_SAMPLE_ROWS}))"
        statement = f"create or replace temp table sample_rows as select {columns} from {rows} order by row_index"
        self.table.read(context, statement, is_sample=True)
        empty = {"", *NULL_WORDS}
        values = list(zip(*context.execute("from sample_rows"), strict=True)) or [()] * len(self.keys)
        return [[text if text and text.strip().lower() not in empty else None for text in column] for column in values]

    def _detect_columns(self, is_checked: bool) -> None:
        fields = [field for field in self.layout["headers"] if field not in self.configured_fields]
        for field in fields:
            if candidates := self.list_candidates(field):
                self.select_column(field, next((i for i in candidates if any(self.sample[i])), candidates[0]))
        for field in ("order_id", "user_id", "product_id") if is_checked else ():
            if field in fields and field in self.columns:
                samples = [
                    (self.keys[i], i, self.sample[i]) for i in self.list_candidates(field) if any(self.sample[i])
                ]
                if samples:
                    del self.columns[field]
                    if (index := plausibility.choose_column(field, samples, self.get_values)) is not None:
                        self.select_column(field, index)
        for field in set(fields).intersection(self.columns):
            twins = [i for i in self.list_candidates(field) if self.keys[i] == self.keys[self.columns[field][0]]]
            if any(self.sample[index] != self.sample[twins[0]] for index in twins):
                raise InputError(
                    f"{self.table.file.label}: the columns {format_values(self.table.headers[i] for i in twins)} could "
                    f"each be {field}. Rename one, or set {self.setting}.{field} in basketry.yml."
                )

    def _find_column(self, field: str, header: str) -> int:
        indexes = [index for index, name in enumerate(self.table.headers) if name == header]
        indexes = indexes or [index for index, key in enumerate(self.keys) if key == normalise_header(header)]
        if len(indexes) != 1:
            raise InputError(
                f"{self.table.file.label}: has {len(indexes) or 'no'} columns named {format_value(header)} among "
                f"{format_values(self.table.headers)}. Correct the file, or set {self.setting}.{field} in basketry.yml "
                "to another header or to null."
            )
        return indexes[0]


def map_event_columns(context: LoadContext, file: File, is_live: bool) -> MappedTable:
    sheet = None if is_live else context.settings.sheet
    source = MappedTable(context, file, "events", context.settings.columns, sheet=sheet)
    columns, configured = source.columns, source.configured_fields
    if "order_number" not in columns and "occurred_at" not in columns and "time" not in configured:
        source.copy_column("time", "occurred_at")
        columns.pop("time", None)
    if "occurred_at" in columns:
        source.copy_column("order_number", "order_id")
    unused = {"order_number", "days_since_prior_order", "weekday", "hour"} if "occurred_at" in columns else {"time"}
    for field in unused.union(() if "order_id" in columns else ("line_id", "version")) - configured:
        columns.pop(field, None)
    source.copy_column("name", "product_id")
    if "product_id" not in configured and "name" in columns and "sku" in source.keys[columns["product_id"][0]]:
        # Shops leave the SKU empty on services and one-off items.
        columns["product_id"] = list(dict.fromkeys(columns["product_id"] + columns["name"]))
    if "price" in columns and "price" not in configured and plausibility.is_line_total(source.get_values):
        columns["line_total"] = columns.pop("price")
    if is_live:
        has_key = {"order_id", "session_id"} & columns.keys()
        source.require_fields(*["user_id"] * (not has_key), *["product_id"] * source.has_unknown_columns())
        return source
    source.copy_column("session_id", "user_id")
    source.check_configured_headers()
    unread = [(source.keys[index], source.sample[index]) for index in source.list_unread_columns()]
    is_anonymous = "order_id" in columns and not plausibility.may_identify_users(unread, source.get_values("order_id"))
    source.require_fields(
        *["user_id"] * (not is_anonymous and "user_id" not in configured),
        "product_id",
        "order_number" if "order_number" in columns else "occurred_at",
        hint="A file needs one row per product bought, not rows grouped under a heading; --sql can reshape it. "
        "For a till without customers, set user_id to null.\n",
    )
    numbered = {f"{source.keys[columns['product_id'][0]].removesuffix('1')}2"}.intersection(source.keys)
    if ("product_id" not in configured and numbered) or plausibility.holds_lists(source.get_values("product_id")):
        raise InputError(
            f"{file.label}: a row holds several products, in or beside column {source.dump_mapping()['product_id']!r}. "
            "A file needs one row per product: split them with --sql, using unnest(string_split(...)) or unpivot."
        )
    return source
