"""The audiences of the recipe's audience_products, and their backtest. No user is shown."""

from collections.abc import Iterator

from basketry.publish.report import formatting as fmt
from basketry.publish.report.components import Card, Table
from basketry.publish.report.data import ReportData

TITLE = "Audiences"
POSITION = 26

_MAX_PRODUCTS = 20


def generate_cards(data: ReportData) -> Iterator[Card]:
    if not {"audiences", "audience_metrics"} <= data.warehouse.list_tables():
        return
    if products := data.warehouse.fetch_rows(f"""
        select name, count(*), sum(probability) from audiences inner join catalogue using (product_id)
        group by product_id, name order by 3 desc, product_id limit {_MAX_PRODUCTS}
    """):
        rows = [[name, fmt.format_number(size), fmt.format_number(buyers, 2)] for name, size, buyers in products]
        yield Card(
            "audiences",
            "The first purchases to expect from each audience",
            f"Without any campaign, for at most {_MAX_PRODUCTS} products. The users are in the table audiences.",
            [Table(["Product", "Users", "Expected buyers"], rows)],
        )
    if metrics := data.select_rows("audience_metrics"):
        rows = [
            [
                row["kind"].capitalize(),
                *(fmt.format_number(row[name]) for name in ("buyers", "expected_buyers")),
                *(fmt.format_percent(row[name]) for name in ("recall", "baseline_recall")),
            ]
            for row in metrics
        ]
        yield Card(
            "audience-backtest",
            "The share of first purchases that a tenth of the users made",
            f"Over the last {fmt.format_count(metrics[0]['window_days'], 'day')}, for a sample of products, by a model "
            "that saw only the days before. A new product had no buyer yet, and a slow one at most 15.",
            [Table(["Products", "Purchases", "Expected", "Top of the audience", "Most active users"], rows)],
        )
