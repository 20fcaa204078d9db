"""Checks of a detected column mapping against sample values."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

type Values = Sequence[str | None]
type ValueGetter = Callable[[str], Values]

# Below this many rows, values that are all distinct may be so by chance.
_MIN_ROWS_FOR_UNIQUENESS = 500
_MIN_DISTINCT_USERS = 30
_HEADER_HINTS = {
    "user_id": "cust|client|kund|klant|buyer|member|user|shopper|card|loyal|mail|phone|account|contact|guest|^name$",
    "product_id": "prod|item|arti|sku",
}


def choose_column(field: str, candidates: Sequence[tuple[str, int, Values]], get_values: ValueGetter) -> int | None:
    """Return the index of the first candidate, a (header, index, values), that the other columns don't contradict."""
    orders = get_values("order_id") if any(get_values("order_id")) else get_values("order_number")
    for position, (header, index, values) in enumerate(candidates):
        others = {other_header: other for other_header, _, other in candidates[position + 1 :]}
        if field == "order_id":
            # A line id: it never repeats, although another order id does, or a user's exact time.
            times = zip(get_values("user_id"), get_values("occurred_at"), strict=True)
            visits = [f"{user} {at}" if user and at and re.search(":(?!00(:00)?$)", at) else None for user, at in times]
            rivals = [*others.values(), *[get_values("order_number")] * any(get_values("occurred_at"))]
            rivals += [visits] * (header.startswith("transaction") and _count_distinct(visits) < 0.7 * len(visits))
            is_contradicted = _is_unique(values) and any(_is_coarser(rival, values) for rival in rivals)
        elif field == "user_id":
            is_clerk = header.startswith("user") and any(
                re.match("customer|client|buyer", name) and _is_coarser(values, other) and _splits(values, other)
                for name, other in others.items()
            )
            is_per_order = _count_distinct(values) == _count_distinct(orders) and any(
                _is_coarser(other, values) for name, other in others.items() if re.search("id$|mail", name)
            )
            is_contradicted = is_clerk or is_per_order
        else:
            is_ambiguous = header in ("itemid", "itemno", "itemnumber")
            rivals = [*others.values(), get_values("name")]
            is_line_id = _is_unique(values) and any(_is_coarser(rival, values) for rival in rivals)
            is_line_number = is_ambiguous and "1" in values and any(_splits(values, rival) for rival in rivals)
            is_contradicted = is_line_number or (
                is_line_id and (is_ambiguous or len(values) >= _MIN_ROWS_FOR_UNIQUENESS)
            )
        if not is_contradicted:
            return index
    return None


def is_line_total(get_values: ValueGetter) -> bool:
    """Whether the prices of lines with several units are mostly multiples of the product's price for one unit."""
    rows = zip(
        get_values("product_id"), *(map(_parse_number, get_values(f)) for f in ("quantity", "price")), strict=True
    )
    lines = [(product, quantity, price) for product, quantity, price in rows if quantity and price]
    unit_prices = {product: price for product, quantity, price in lines if quantity == 1}
    ratios = [
        (price / unit_prices[key], quantity) for key, quantity, price in lines if quantity > 1 and key in unit_prices
    ]
    return 2 * sum(abs(ratio / quantity - 1) < 0.05 for ratio, quantity in ratios) > len(ratios)


def holds_lists(products: Values) -> bool:
    """Whether cells list several products. Unlike a variant's name, a list has the same item at different positions."""
    cells = {cell for cell in products if cell}
    if 2 * sum(bool(re.fullmatch(r"""\[['"].*['"]\]|\[\w+(, ?\w+)+\]|\{.*,.*\}""", cell)) for cell in cells) > len(
        cells
    ):
        return True
    lists = [re.split(r"\s*[,;|\n]\s*", cell.strip("[]")) for cell in cells]
    first_items = Counter(items[0] for items in lists)
    return 3 * sum(any(item in first_items and item != items[0] for item in items[1:]) for items in lists) > len(lists)


def may_identify_users(columns: Sequence[tuple[str, Values]], orders: Values) -> bool:
    """Whether an unread column has a customer's header, or many values that are constant within each order."""
    return any(
        resembles("user_id", header, values)
        or (
            _count_distinct(values) >= min(_MIN_DISTINCT_USERS, max(2, _count_distinct(orders) * 0.6))
            and not _splits(orders, values, 1)
            and not any(re.search(r"\d[.,:/]\d", value or "") for value in values)
            and not re.search("day|week|month|year|hour|period|pay|total|cashier|clerk|staff", header)
        )
        for header, values in columns
    )


def resembles(field: str, header: str, values: Values) -> bool:
    if field in _HEADER_HINTS:
        return bool(re.search(_HEADER_HINTS[field], header))
    return any(re.match(r"\d{1,4}[-/.]\d\d?[-/.]\d{2}", value or "") for value in values[:20])


def _count_distinct(values: Values) -> int:
    return len(set(values) - {None})


def _is_unique(values: Values) -> bool:
    return _count_distinct(values) == len(values) - values.count(None)


def _is_coarser(values: Values, other: Values) -> bool:
    """Whether `values` has fewer distinct values than `other`, in the rows where both are filled."""
    pairs = [pair for pair in zip(values, other, strict=True) if all(pair)]
    return len({value for value, _ in pairs}) < len({value for _, value in pairs})


def _splits(values: Values, other: Values, min_ratio: float = 1.3) -> bool:
    """Whether each of `values` occurs, on average, with more than `min_ratio` values of `other`."""
    pairs = {pair for pair in zip(values, other, strict=True) if all(pair)}
    return len(pairs) > min_ratio * len({value for value, _ in pairs})


def _parse_number(text: str | None) -> float | None:
    match = re.fullmatch(r"[^\d-]*(\d+(?:[.,]\d+)?)\D*", text or "")
    return float(match[1].replace(",", ".")) if match else None
