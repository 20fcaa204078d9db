"""The products that lead, rise and go together."""

from collections.abc import Iterator, Sequence
from datetime import date

from basketry.publish.report import formatting as fmt
from basketry.publish.report.components import Bar, BarChart, Card, HeatMap, Item, ItemList, Table, create_thumbnail
from basketry.publish.report.data import MIN_USER_COUNT, ReportData, find_unique_maximum
from basketry.publish.report.formatting import Row

TITLE = "Products"
POSITION = 70

_PRICE_BANDS = ("Cheapest third", "Middle third", "Dearest third")
_MIN_RISER_USER_COUNT = 10
# A mix is shown only if some share exceeds its usual value by this factor.
_MIN_MIX_LIFT = 1.15


def generate_cards(data: ReportData) -> Iterator[Card]:
    yield from _generate_best_sellers(data)
    yield from _generate_risers(data)
    yield from _generate_price_bands(data)
    for split, attribute in dict.fromkeys((row["split"], row["attribute"]) for row in data.select_rows("report_mix")):
        yield from _generate_mix(data.select_rows("report_mix", "value_rank", split=split, attribute=attribute))
    yield from _generate_pairs(data)


def _create_ranking(rows: Sequence[Row], bars: Sequence[Bar], unit: str) -> BarChart | ItemList:
    """A gallery if any product has an image, and otherwise the bars."""
    items = [
        Item(bar.label, f"{bar.text} · {bar.note}", thumbnail=create_thumbnail(row["image"]))
        for row, bar in zip(rows, bars, strict=True)
    ]
    return ItemList(items, unit, is_gallery=True) if any(item.thumbnail for item in items) else BarChart(bars, unit)


def _generate_best_sellers(data: ReportData) -> Iterator[Card]:
    if rows := data.select_rows("report_top_products", "product_rank", ranking="best_sellers"):
        unit, top = data.demand_unit, find_unique_maximum(rows, "value", str)
        bars = [
            Bar(row["name"], row["value"], f"{row['value']:,.0f}", note=f"{row['user_count']:,} users") for row in rows
        ]
        yield Card(
            "best_sellers",
            f"{top['name']} has the most {unit}"
            if top and top["user_count"] >= MIN_USER_COUNT
            else f"The products with the most {unit}",
            "Over all the data, without blocked products.",
            [_create_ranking(rows, bars, unit.capitalize())],
        )


def _generate_risers(data: ReportData) -> Iterator[Card]:
    rows = data.select_rows("report_top_products", "product_rank", ranking="risers")
    if rows := [row for row in rows if row["user_count"] >= _MIN_RISER_USER_COUNT]:
        period, top = fmt.format_period(data.shop["period_days"]), find_unique_maximum(rows, "value", str)
        bars = [
            Bar(
                row["name"],
                row["value"],
                f"+{row['value']:,.0f}",
                note=f"{row['latest_orders']:,} orders, {row['user_count']:,} users",
            )
            for row in rows
        ]
        yield Card(
            "risers",
            f"{top['name']} gained the most orders in the latest {period}" if top else f"Rising in the latest {period}",
            "Products that sold at least half as much again as their share of the three periods before predicts.",
            [_create_ranking(rows, bars, "Orders above that prediction")],
        )


def _generate_price_bands(data: ReportData) -> Iterator[Card]:
    galleries = []
    for index, heading in enumerate(_PRICE_BANDS, 1):
        items = [
            Item(row["name"], f"Price {row['usual_price']:,.2f}", thumbnail=create_thumbnail(row["image"]))
            for row in data.select_rows("report_top_products", "product_rank", ranking=f"price_band_{index}")[:4]
        ]
        if any(item.thumbnail for item in items):
            galleries.append(ItemList(items, heading, is_gallery=True))
    if galleries:
        yield Card("price_bands", "Best-sellers by price", "Each third of the range, by usual price.", galleries)


def _generate_mix(rows: Sequence[Row]) -> Iterator[Card]:
    attribute, is_monthly = rows[0]["attribute"], rows[0]["split"] == "month"
    rows = [row for row in rows if row["user_count"] >= MIN_USER_COUNT]
    if not any(row["lift"] >= _MIN_MIX_LIFT for row in rows):
        return
    # "under 25" precedes the bands that start with a digit.
    parts = sorted({row["part"] for row in rows}, key=lambda part: (part[0].isdigit(), part))
    labels = {part: f"{date.fromisoformat(f'{part}-01'):%b}" if is_monthly else part for part in parts}
    split = "month" if is_monthly else "age band"
    title = f"The mix of {attribute} by {split}"
    if top := find_unique_maximum(rows, "lift", "{:.2f}".format):
        scope = f"in {date.fromisoformat(top['part'] + '-01'):%B %Y}" if is_monthly else f"at ages {top['part']}"
        title = f"{fmt.capitalize(attribute)} “{top['value']}” takes {top['lift']:.2f} times its usual share {scope}"
    decimals = int(max(row["share"] for row in rows) < 0.0995)
    cells = {
        (row["value"], labels[row["part"]]): (f"{100 * row['share']:.{decimals}f}", max(row["lift"], 1)) for row in rows
    }
    values = list(dict.fromkeys(row["value"] for row in rows))
    yield Card(
        f"mix-{rows[0]['split']}-{'category' if attribute == 'category' else 'attribute'}",
        title,
        f"The leading values of “{attribute}”. Darker is further above the row's usual share; a cell needs "
        f"{MIN_USER_COUNT} buyers." + (" Incomplete months are left out." if is_monthly else ""),
        [HeatMap(values, list(labels.values()), cells, f"Percent of each {split}'s purchases")],
    )


def _generate_pairs(data: ReportData) -> Iterator[Card]:
    for relation, title, description, separator in [
        (
            "bought_together",
            "Bought together",
            "“Also” is the share of the first product's orders that hold the second, and lift is that over chance. "
            "Pairs with a lift of 2 or more, those with the most users first.",
            "+",
        ),
        ("substitute", "Substitutes", "One left a user's order as the other, of the same category, came in.", "→"),
        ("viewed_together", "Viewed together", "The pairs that the most users looked at in one visit.", "+"),
    ]:
        has_rates = relation == "bought_together"
        cells = [
            [f"{row['name']} {separator} {row['other_name']}", f"{row['buyer_count']:,}"]
            + ([fmt.format_percent(row["confidence"]), fmt.format_number(row["lift"], 2)] if has_rates else [])
            for row in data.select_rows("report_pairs", "pair_rank", relation=relation)
        ]
        if cells:
            yield Card(
                relation, title, description, [Table(["Products", "Users", *["Also", "Lift"] * has_rates], cells)]
            )
