"""Loading products, users, promotions and excluded pairs, whose ids must join to the events."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from basketry.errors import InputError
from basketry.input_settings import Headers
from basketry.load.context import SET_ASIDE, LoadContext, format_value
from basketry.load.files import File
from basketry.load.mapping import MappedTable
from basketry.load.staging import TOTAL_PATTERN, Check, StagedRows
from basketry.load.table import create_no_rows_error, get_trimmed_sql
from basketry.load.values import create_optional_check, create_parsed_view
from basketry.warehouse import quote_list, quote_literal

_AVAILABLE = r"true|t|yes|y|instock|lowstock|available|active|(on)?backorder|preorder|wahr|ja|null|nan|n/?a|\\n"
_UNAVAILABLE = (
    "false|f|no|n|outofstock|soldout|unavailable|notavailable|inactive|discontinued|archived|draft|falsch|nein"
)
_AGE_BAND = r"\d+ ?([-–] ?\d+|\+)"  # noqa: RUF001 - ranges are written with either dash


def load_products(
    context: LoadContext, file: File, configured: Mapping[Any, Headers], attributes: Collection[str] | None = None
) -> dict[str, Headers]:
    """Return the column mapping. `attributes` are the other columns to keep, by default all."""
    staged, mapping, attribute_names = _stage_entities(context, file, "product", configured, attributes)
    word = "regexp_replace(lower(is_available), '[ _-]', '', 'g')"
    is_in_stock = f"""case
        when is_available is null or regexp_full_match({word}, '{_AVAILABLE}') then true
        when regexp_full_match({word}, '{_UNAVAILABLE}') then false
        else try_cast(replace(is_available, ',', '.') as double) > 0 end"""
    checks = [
        ("product_id", "product_id is null", "is empty"),
        ("is_available", f"{is_in_stock} is null", "is neither true nor false"),
    ]
    checks += [
        create_optional_check(field, f"coalesce({field}_value, -1) < 0", "is not an amount")
        for field in ("price", "cost")
    ]
    # For a member of a zip, this is the zip's directory.
    directory = quote_literal(f"{file.origin.parent if file.origin else Path.cwd()}/")
    aggregates = f"""
        min(name), min(category), min(department), min(variant_group), bool_or({is_in_stock} and filter is null),
        min(case when contains(image, '://') then null when regexp_matches(image, '^([/\\\\]|[A-Za-z]:)') then image
            else {directory} || image end),
        min(price_value), min(cost_value)"""
    _insert_entities(staged, "product", checks, aggregates, attribute_names)
    return mapping


def load_users(
    context: LoadContext, file: File, configured: Mapping[Any, Headers], attributes: Collection[str] | None = None
) -> dict[str, Headers]:
    staged, mapping, attribute_names = _stage_entities(context, file, "user", configured, attributes)
    age_band = f"if(regexp_full_match(age::varchar, '{_AGE_BAND}'), age::varchar, null)"
    is_invalid = f"coalesce(age_value, -1) < 0 and {age_band} is null and lower(age::varchar) != 'unknown'"
    checks = [create_optional_check("age", is_invalid, "is not an age")]
    _insert_entities(staged, "user", checks, "min(age_value), null", attribute_names | {age_band: "age_band"})
    return mapping


def load_promotions(context: LoadContext, file: File, configured: Mapping[Any, Headers]) -> dict[str, Headers]:
    checks = [("product_id", "product_id is null", "is empty")]
    checks += [(field, f"{field}_value is null", "is not a date") for field in ("starts_on", "ends_on")]
    checks += [("ends_on", "ends_on_value::date < starts_on_value::date", "is before the promotion's start")]
    for field in ("reach", "discount"):
        is_invalid = f"({field}_value between 0 and 1) is not true"
        checks.append(create_optional_check(field, is_invalid, "is not a share from 0 to 1, such as 0.2 or 20%"))
    columns = "product_id, starts_on_value::date, ends_on_value::date, kind, reach_value, discount_value"
    return _load_rows(context, file, "promotions", configured, ("product_id", "starts_on", "ends_on"), checks, columns)


def load_excluded_pairs(context: LoadContext, file: File, configured: Mapping[Any, Headers]) -> dict[str, Headers]:
    fields = ("user_id", "product_id")
    checks = [(field, f"{field} is null", "is empty") for field in fields]
    return _load_rows(context, file, "excluded_pairs", configured, fields, checks, "distinct user_id, product_id")


def _load_rows(
    context: LoadContext,
    file: File,
    role: str,
    configured: Mapping[Any, Headers],
    required_fields: Iterable[str],
    checks: list[Check],
    columns: str,
) -> dict[str, Headers]:
    source = MappedTable(context, file, role, configured)
    staged = _stage_rows(context, source, required_fields)
    rows = _check_rows(staged, role, checks, must_join=False)
    context.noted_counts[role.replace("_", " ")] += context.fetch_scalar(
        f"insert into {role} select {columns} from {rows}"
    )
    return source.dump_mapping()


def _stage_entities(
    context: LoadContext, file: File, entity: str, configured: Mapping[Any, Headers], attributes: Collection[str] | None
) -> tuple[StagedRows, dict[str, Headers], dict[str, str]]:
    """Return the rows, the column mapping, and the header of each staged attribute."""
    source, key = MappedTable(context, file, f"{entity}s", configured), f"{entity}_id"
    candidates = source.list_candidates(key) + source.columns.get("name", [])
    if key not in source.configured_fields and len(candidates) > 1:
        # An export often has several ids, such as a number, a SKU and an e-mail address. The events use one of them.
        texts = ", ".join(f"lower(ltrim({get_trimmed_sql(source.table.get_text_sql(i))}, '''0'))" for i in candidates)
        source.table.read(
            context, f"create or replace temp table candidate_ids as select [{texts}] as ids from file_rows", True
        )
        match_counts = context.execute(f"""
            select position, count(distinct id) as match_count
            from (select unnest(ids) as id, generate_subscripts(ids, 1) as position from candidate_ids)
            where id in (select lower(ltrim({key}, '0')) from (select distinct {key} from events))
            group by position
            order by position > {len(source.list_candidates(key))}, match_count desc, position""")
        if match_counts:
            source.select_column(key, candidates[match_counts[0][0] - 1])
    source.copy_column("name", key)
    mapping, attribute_names, unread = source.dump_mapping(), {}, source.list_unread_columns()
    source.check_configured_headers()
    source.require_fields(key)
    context.messages.append(f"Columns of {Path(file.label).name}: {source.describe_mapping()}")
    for index in unread:
        header = source.table.headers[index]
        # An unnamed column is usually a data frame's index.
        if not header.startswith(("Unnamed: ", "__index_level_")) and (attributes is None or header in attributes):
            source.columns[f"attribute_{index}"], attribute_names[f"attribute_{index}"] = [index], header
    return _stage_rows(context, source, []), mapping, attribute_names


def _stage_rows(context: LoadContext, source: MappedTable, required_fields: Iterable[str]) -> StagedRows:
    if required_fields:
        source.check_configured_headers()
        source.require_fields(*required_fields)
    staged = StagedRows(context, [source])
    key = "product_id" if "product_id" in staged.fields else "user_id"
    name = "name" if "name" in staged.fields else key
    # "Total: 12 items" is a label, and "Total 0% Yoghurt" is not.
    label = rf"'{TOTAL_PATTERN}[ :(]*(\d[\d,. ]*)?(items|products|rows|customers|users)?[ :)]*'"
    has_label = " or ".join(f"regexp_full_match({field}, {label})" for field in staged.text_fields)
    # The rows are emptied and not deleted, because a rowid determines the line number.
    context.noted_counts["totals, repeated headers and other rows without data"] += context.fetch_scalar(rf"""
        update staged set {", ".join(f"{field} = null" for field in staged.fields)}
        where {staged.get_header_row_sql([key])} or filter not like 'unavailable%' or case
            when {key} is null then {has_label}
            else regexp_full_match({key}, {label})
                and ({name} = {key} or not regexp_matches({name}, '\pL')) is not false
        end""")
    create_parsed_view(staged, source.layout["headers"])
    return staged


def _check_rows(staged: StagedRows, role: str, checks: list[Check], must_join: bool) -> str:
    """Reject the invalid rows, and return SQL for the others."""
    context, label = staged.context, staged.sources[0].table.file.label
    checked = f"(select *, {staged.get_error_sql(checks + staged.id_checks)} as error from parsed)"
    context.noted_counts[f"{role} rows {SET_ASIDE}"] += staged.reject_rows(checked) + staged.malformed_count
    for field in {"user_id", "product_id"}.intersection(staged.fields):
        # A spreadsheet drops leading zeros. Ids that differ in nothing else are joined, if that is unambiguous.
        context.noted_counts[f"{role} rows matched despite leading zeros or case"] += context.fetch_scalar(f"""
            with loaded as (select distinct {field} as id from events),
            listed as (select distinct {field} as id from staged),
            pairs as (
                select min(a.id) as listed_id, min(b.id) as loaded_id
                from (from listed except from loaded) as a
                inner join (from loaded except from listed) as b
                    on lower(ltrim(a.id, '0')) = lower(ltrim(b.id, '0'))
                group by lower(ltrim(a.id, '0')) having count(*) = 1
            )
            update staged set {field} = loaded_id from pairs where {field} = listed_id""")
        [(listed_id, loaded_id, loaded_count, match_count)] = context.execute(f"""
            select (select min({field}) from staged), min(id), count(id),
                count(id) filter (id in (select {field} from staged))
            from (select distinct {field} as id from events)""")
        if must_join and listed_id is None:
            raise create_no_rows_error(label)
        if listed_id and loaded_id and not match_count:
            examples = f" It has {format_value(listed_id)}, and they have {format_value(loaded_id)}." * (
                field != "user_id"
            )
            message = f"{label}: no {field} in it occurs in the events.{examples}"
            if must_join:
                raise InputError(f"{message} Set {staged.sources[0].setting}.{field} to the column that they use.")
            context.messages.append(message)
        elif must_join:
            context.noted_counts[f"{role}s with events that the {role}s file lacks"] += loaded_count - match_count
    return f"{checked} where error is null"


def _insert_entities(
    staged: StagedRows, entity: str, checks: list[Check], aggregates: str, attribute_names: Mapping[str, str]
) -> None:
    """Insert one row per id. Where an id's rows disagree the least value is kept, so row order doesn't matter."""
    context, key = staged.context, f"{entity}_id"
    rows = f"{_check_rows(staged, entity, checks, must_join=True)} and {key} is not null"
    entity_count = context.fetch_scalar(f"insert into {entity}s select {key}, {aggregates} from {rows} group by {key}")
    context.noted_counts[f"{entity} rows that repeat an id"] += (
        context.fetch_scalar(f"select count(*) from {rows}") - entity_count
    )
    if attribute_names:
        names, values = quote_list(attribute_names.values()), ", ".join(attribute_names)
        context.execute(f"""
            insert into {entity}_attributes
            select id, attribute, min(value)
            from (select {key} as id, unnest({names}) as attribute, unnest([{values}]) as value from {rows})
            where value is not null group by all""")
