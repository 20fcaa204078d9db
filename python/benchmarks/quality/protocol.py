"""What every contender is asked, and how its lists are scored.

A purchase is a known user's order line with a positive quantity, counted once a day. A week is judged on the
users who buy in it and had bought before it: `top` against all that they buy, and `discover` against what they
had never bought, for those who buy any such thing.
"""

from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from benchmarks.quality.purchases import LIST_LENGTH, PAIR, WEEK, ListName, Question, is_among


@dataclass(frozen=True)
class Shop:
    """Purchases with dense keys. A key is the place of its id in `user_ids` or `product_ids`."""

    purchases: pd.DataFrame
    user_ids: pd.Index[str]
    product_ids: pd.Index[str]

    @property
    def end(self) -> pd.Timestamp:
        """The day after the last purchase."""
        last_day: pd.Timestamp = self.purchases["day"].max()
        return last_day + pd.Timedelta(days=1)

    def keyed(self, lists: pd.DataFrame) -> pd.DataFrame:
        """Lists by `user_id` and `product_id`, with keys. An id that is in no purchase gets -1, and never hits."""
        return lists.assign(
            user_key=self.user_ids.get_indexer(pd.Index(lists["user_id"])),
            product_key=self.product_ids.get_indexer(pd.Index(lists["product_id"])),
        )


@dataclass(frozen=True)
class Week:
    question: Question
    label_set: dict[ListName, pd.DataFrame]


def shop_of(lines: pd.DataFrame) -> Shop:
    """From one row a purchase, with `user_id`, `product_id`, `day`, `price` and `category`."""
    user_keys, user_ids = pd.factorize(lines["user_id"], sort=True)
    product_keys, product_ids = pd.factorize(lines["product_id"], sort=True)
    purchases = lines[["day", "price"]].assign(
        user_key=user_keys, product_key=product_keys, category_key=pd.factorize(lines["category"], sort=True)[0]
    )
    return Shop(purchases.sort_values(["day", *PAIR], ignore_index=True), pd.Index(user_ids), pd.Index(product_ids))


def read_shop(warehouse: Path, products: Path | None) -> Shop:
    """Read a workspace's `events`, with the `category` of each product where a products file gives one."""
    with duckdb.connect(str(warehouse), read_only=True) as connection:
        lines = connection.sql(
            """
            select user_id, product_id, occurred_at::date::timestamp as day, avg(price)::double as price
            from events
            where user_id is not null and occurred_at is not null
                and event_type = 'order' and coalesce(quantity, 1) > 0
            group by all
            """
        ).df()
    return shop_of(lines.assign(category=lines["product_id"].map(_categories(products))))


def _categories(products: Path | None) -> dict[str, str]:
    if products is None or products.suffix not in {".parquet", ".csv"}:
        return {}
    table = pd.read_parquet(products) if products.suffix == ".parquet" else pd.read_csv(products, dtype=str)
    if not {"product_id", "category"} <= set(table.columns):
        return {}
    return dict(zip(table["product_id"].astype(str), table["category"], strict=True))


def week_from(shop: Shop, as_of: pd.Timestamp) -> Week:
    day = shop.purchases["day"]
    past = shop.purchases[day < as_of]
    bought = shop.purchases.loc[(day >= as_of) & (day < as_of + WEEK), PAIR].drop_duplicates()
    bought = bought[bought["user_key"].isin(past["user_key"])]
    question = Question(past, as_of, np.unique(bought["user_key"]))
    return Week(question, {"top": bought, "discover": bought[~is_among(bought, past)]})


def average_precisions(lists: pd.DataFrame, label_set: pd.DataFrame) -> pd.Series[float]:
    """AP@12 of each user in `label_set`: the precision at every hit, summed, over min(12, products bought).

    A user without a list scores 0, and a product listed twice wastes its second place.
    """
    listed = lists[lists["rank"] <= LIST_LENGTH].sort_values("rank").drop_duplicates(PAIR)
    hits = listed[is_among(listed, label_set)]
    precisions = (hits.groupby("user_key").cumcount() + 1) / hits["rank"]
    possible = label_set.groupby("user_key").size().clip(upper=LIST_LENGTH)
    return precisions.groupby(hits["user_key"]).sum().reindex(possible.index, fill_value=0.0) / possible
