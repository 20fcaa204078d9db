"""Parsing numbers and dates as people write them. Each distinct spelling is parsed once."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from basketry.errors import InputError
from basketry.load.context import format_value, render_sql
from basketry.load.staging import DATE_FIELDS, NUMBER_FIELDS, Check, StagedRows
from basketry.load.table import NULL_WORDS
from basketry.warehouse import quote_list, quote_literal

PLACEHOLDER_REASON = "is before 1981 or over a year ahead, so it can't be a real date"
# The common spelling, which a cast parses and which therefore stays out of `dates`.
_ISO_PATTERN = r"(19|20)\d\d-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?"


def create_parsed_view(staged: StagedRows, all_fields: Iterable[str]) -> None:
    """Create the view `parsed`: the rows that are not blank, with `FIELD_value` beside each number and date."""
    if date_fields := [field for field in staged.text_fields if field in DATE_FIELDS]:
        _parse_dates(staged, date_fields)
    if number_fields := [field for field in staged.text_fields if field in NUMBER_FIELDS]:
        _parse_numbers(staged, number_fields)
    columns, joins = [], []
    for field in all_fields:
        value = "null::timestamp" if field in DATE_FIELDS else "null::double"
        if field not in staged.fields:
            columns.append(f"null::varchar as {field}")
        elif field in date_fields or field in number_fields:
            lookup = "dates" if field in date_fields else "numbers"
            joins.append(f"left join {lookup} as {field}_lookup on {field} = {field}_lookup.text")
            value = f"{field}_lookup.value"
            if field in date_fields:
                value = f"if(regexp_full_match({field}, '{_ISO_PATTERN}'), try_cast({field} as timestamp), {value})"
        else:
            value = f"if(abs({field}) < 1e15, {field}, null)" if field in NUMBER_FIELDS else field
        if field in NUMBER_FIELDS or field in DATE_FIELDS:
            columns.append(f"{value} as {field}_value")
    columns.append(f"{'occurred_at_lookup.utc' if 'occurred_at' in date_fields else 'null::timestamp'} as utc_time")
    staged.context.execute(f"""
        create or replace temp view parsed as
        select staged.*, staged.rowid as row_id, {", ".join(columns)} from staged {" ".join(joins)}
        where {" or ".join(f"{field} is not null" for field in staged.fields)}""")


def create_optional_check(field: str, is_invalid: str, reason: str) -> Check:
    """Return a check that passes an empty value, and any word for one."""
    return field, f"(case when {is_invalid} then lower({field}::varchar) not in {quote_list(NULL_WORDS)} end)", reason


def get_is_placeholder_sql(timestamp: str) -> str:
    """Systems write 1900, 1970, 1980 or a far year for a missing date, and one such row would stretch the history."""
    return f"({timestamp} < timestamp '1981-01-01' or {timestamp} > timestamp '{date.today() + timedelta(days=366)}')"


def get_local_time_sql(utc: str, timezone: str | None) -> str:
    return f"timezone({quote_literal(timezone)}, timezone('UTC', {utc}))" if timezone else utc


def _parse_numbers(staged: StagedRows, fields: Sequence[str]) -> None:
    """Create `numbers(text, value)`. The decimal mark is not saved, because the next export may use the other."""
    context = staged.context
    context.execute(render_sql("numbers", texts=" union ".join(f"select distinct {f} from staged" for f in fields)))
    [(implies_point, implies_comma, is_ambiguous, has_point, has_comma)] = context.execute("""
        select
            bool_or(with_point is not null and with_comma is null),
            bool_or(with_comma is not null and with_point is null),
            bool_or(with_point != with_comma), bool_or(contains(text, '.')), bool_or(contains(text, ','))
        from number_readings""")
    decimal = context.settings.decimal
    is_contradicted = (implies_point and not has_comma) if decimal == "," else (implies_comma and not has_point)
    if implies_point != implies_comma and (not decimal or is_contradicted):
        decimal = "." if implies_point else ","
    if is_ambiguous and not decimal:
        ambiguous = "(select text from number_readings where with_point != with_comma)"
        reason = "could have a decimal mark or a thousands separator"
        row = next(filter(None, (staged.find_first_row(f, f"{f} in {ambiguous}", reason) for f in fields)))
        raise InputError(f'{row}. Set decimal to "." or "," in basketry.yml.')
    value = "coalesce(with_comma, with_point)" if decimal == "," else "coalesce(with_point, with_comma)"
    context.execute(f"create or replace temp table numbers as select text, {value} as value from number_readings")


def _parse_dates(staged: StagedRows, fields: Sequence[str]) -> None:
    """Create `dates(text, value, utc)`, in the one order of day, month and year that the dates allow."""
    context = staged.context
    if "time" in staged.fields:
        # A workbook gives a date cell a time of midnight, and a time cell a date in 1899.
        context.execute(r"""
            update staged
            set occurred_at = regexp_replace(occurred_at, '[ T]00:00(:00)?$', '')
                || ' ' || regexp_replace(time, '^1899-12-3\d ', '')
            where time is not null and not regexp_matches(regexp_replace(occurred_at, '00:00(:00)?$', ''), ':')""")
    texts = " union ".join(
        f"select distinct {f} from staged where not regexp_full_match({f}, '{_ISO_PATTERN}')" for f in fields
    )
    context.execute("create or replace temp table dates (text varchar, value timestamp, utc timestamp)")
    if not context.has_rows(f"({texts})"):
        return
    context.execute(render_sql("dates", texts=texts))
    order, timezone = context.settings.date_order or _detect_date_order(staged, fields), context.settings.timezone
    written = f"coalesce(certain_day, {order or 'day_first'}) + time_of_day"
    local_time = get_local_time_sql(f"{written} - utc_offset", timezone) if timezone else "null"
    context.execute(
        f"insert into dates select text, coalesce({local_time}, {written}), {written} - utc_offset from date_readings"
    )
    if order and "occurred_at" in fields:
        context.update_settings(date_order=order)
        context.messages.append(f"Dates: {order}")


def _detect_date_order(staged: StagedRows, fields: Sequence[str]) -> str | None:
    [(only_day_first, only_month_first, either, year_first)] = staged.context.execute("""
        select
            min(text) filter (day_first is not null and month_first is null),
            min(text) filter (month_first is not null and day_first is null),
            min(text) filter (day_first != month_first),
            -- 24-03-01 to 24-03-31 is one month if the year comes first, and thirty years if not.
            case when count(year_first) >= count(coalesce(day_first, month_first))
                and max(year_first) - min(year_first) < least(
                    max(coalesce(day_first, month_first)) - min(coalesce(day_first, month_first)),
                    max(month_first) - min(month_first)
                ) then min(text) filter (year_first is not null)
            end
        from date_readings""")
    if only_day_first and only_month_first:
        text, reason = only_month_first, f"is month-first, but {format_value(only_day_first)} is day-first"
    elif year_first:
        text, reason = year_first, "could start with the year, the day or the month"
    elif only_day_first or only_month_first or not either:
        return "day_first" if only_day_first else "month_first" if only_month_first else None
    else:
        text, reason = either, "could be day-first or month-first"
    row = next(filter(None, (staged.find_first_row(f, f"{f} = {quote_literal(text)}", reason) for f in fields)))
    raise InputError(f"{row}. Set date_order to day_first, month_first or year_first in basketry.yml.")
