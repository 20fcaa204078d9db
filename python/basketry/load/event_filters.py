"""Filters and checks on the loaded events as a whole."""

from datetime import timedelta
from itertools import pairwise

from basketry.errors import InputError
from basketry.load import limits
from basketry.load.context import BadRow, LoadContext, format_value
from basketry.load.layouts import get_vocabulary
from basketry.load.table import create_no_rows_error
from basketry.warehouse import quote_list, quote_literal

# Late events are isolated if they follow a gap of this many days, and of this multiple of the usual long gap.
_MIN_GAP_DAYS = 14
_MIN_GAP_RATIO = 4
# A shorter history doesn't show what gap is usual.
_MIN_HISTORY_DAYS = 10
_MAX_LATE_ORDERS = 3
_MAX_LATE_ORDER_SHARE = 0.0005
_MAX_LATE_ROW_SHARE = 0.05


def exclude_late_events(context: LoadContext) -> None:
    """Delete a few events dated long after all others, which would move the as-of day and hide a stale export."""
    days = context.execute(
        "select occurred_at::date as day, count(*) from events where day is not null group by day order by day"
    )
    gaps = [later - earlier for (earlier, _), (later, _) in pairwise(days)]
    row_count = sum(count for _, count in days)
    for index, gap in enumerate(gaps):
        late_count = sum(count for _, count in days[index + 1 :]) if gap >= timedelta(_MIN_GAP_DAYS) else row_count
        has_history = index + 1 >= _MIN_HISTORY_DAYS or row_count >= 1000
        if late_count > _MAX_LATE_ROW_SHARE * row_count or not has_history:
            continue
        late = f"events where occurred_at >= '{days[index + 1][0]}'"
        order_count = context.fetch_scalar(f"select count(distinct (user_id, order_id, occurred_at::date)) from {late}")
        is_unusual = not index or gap > _MIN_GAP_RATIO * sorted(gaps[:index])[int(0.95 * (index - 1))]
        if is_unusual and order_count <= max(_MAX_LATE_ORDERS, _MAX_LATE_ORDER_SHARE * row_count):
            context.excluded_counts["isolated late date"] += context.fetch_scalar(f"delete from {late}")
            context.messages.append(
                f"Left out {late_count:,} rows dated {days[index + 1][0]} or later, {gap.days} days after all others. "
                "If their dates are right, set input.keep_late_events: true."
            )
            return


def exclude_non_merchandise(context: LoadContext) -> None:
    """Delete the events of shipping, fees, discounts, adjustments and gift cards, and mark these unavailable."""
    settings, patterns = context.settings, get_vocabulary("non_merchandise")
    cases = " ".join(f"when regexp_full_match(words, {quote_literal(p)}) then '{kind}'" for kind, p in patterns.items())
    context.execute(rf"""
        create temp table non_merchandise as
        select product_id, name, case
            when product_id in {quote_list(settings.non_merchandise)} then 'listed in the recipe'
            when product_id in {quote_list(settings.merchandise)} or words = '' then null {cases} end as kind
        from (
            select *, trim(regexp_replace(lower(coalesce(name, product_id)), '[^\pL]+', ' ', 'g')) as words
            from (
                select product_id, coalesce(products.name, line_products.name) as name
                from (select distinct product_id from events)
                full join products using (product_id) left join line_products using (product_id)
            )
        )
        where kind is not null""")
    if not context.has_rows("non_merchandise"):
        return
    is_listed = "product_id in (select product_id from non_merchandise)"
    entries = context.execute("""
        select product_id, name, kind, count(event_type) as row_count
        from non_merchandise left join events using (product_id) group by all order by row_count desc, product_id""")
    context.messages.append("Not merchandise, so left out (input.merchandise and input.non_merchandise correct this):")
    for product_id, name, kind, row_count in entries[:30]:
        label = format_value(product_id) + (f" {format_value(name)}" if name not in (None, product_id) else "")
        context.messages.append(f"  {label}: {kind}, {row_count:,} rows")
    context.messages += [f"  and {len(entries) - 30:,} more, which are unavailable in products"] * (len(entries) > 30)
    context.excluded_counts["not merchandise"] += context.fetch_scalar(f"delete from events where {is_listed}")
    context.execute(f"""
        update live_events set product_id = null where {is_listed};
        insert into products by name select product_id, name from non_merchandise anti join products using (product_id);
        update products set is_available = false where {is_listed}""")


def check_has_events(context: LoadContext, label: str) -> None:
    if context.has_rows("events"):
        return
    if not +context.excluded_counts:
        raise create_no_rows_error(label)
    reasons = "; ".join(f"{reason}: {count:,}" for reason, count in (+context.excluded_counts).items())
    example = "".join(f", such as {BadRow(*row)}" for row in context.execute("from rejected_rows limit 1"))
    raise InputError(f"{label}: every row was left out ({reasons}){example}. Check the export and its mapping.")


def check_order_sizes(context: LoadContext, label: str) -> None:
    for order_id, user_id, line_count in context.execute(f"""
        select any_value(order_id), any_value(user_id), count(*) as line_count from events
        where event_type = 'order' and coalesce(order_id, user_id) is not null
        group by hash(order_id, user_id, order_number, occurred_at::date)
        having line_count > {limits.MAX_ORDER_LINES} order by line_count desc limit 1"""):
        order = f"order {format_value(order_id)}" if order_id else f"an order of user {format_value(user_id)}"
        raise InputError(
            f"{label}: {order} has {line_count:,} lines, and the limit is {limits.MAX_ORDER_LINES:,}. "
            "Remove it, or correct columns.order_id in basketry.yml."
        )
