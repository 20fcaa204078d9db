"""The inputs on which all four tasks are built together."""

from typing import get_args

import pandas as pd

from basketry.recipe import Extra
from replay import read_seed_tables
from shops import OPEN_CARTS, SPAGHETTI

TASKS = ["next_period", "next_basket", "cart", "session"]
LIST_SIZE = 10
NON_BUYERS = [f"non-buyer {number}" for number in range(40)]
ALL_TASKS_RECIPE = {
    "task": TASKS,
    "extras": list(get_args(Extra)),
    "train_periods": 1,
    "test_periods": 1,
    "candidates": 40,
    "list_size": LIST_SIZE,
    "control_share": 0.25,
    "blocked_products": SPAGHETTI,
}


def create_inputs():
    """The seed shop with promotions, users who never buy, and live carts that are sessions too."""
    tables = read_seed_tables()
    non_buyers = pd.DataFrame({"user_id": NON_BUYERS, "age": [20, 50] * (len(NON_BUYERS) // 2)})
    best_sellers = tables["events"]["product_id"].value_counts().index[: 3 * LIST_SIZE]
    carts = OPEN_CARTS | {("stranger", "best-sellers"): list(best_sellers), ("u005", "repeats"): ["p07", "p08", "p07"]}
    live_events = [
        {"user_id": user, "order_id": cart, "session_id": cart, "product_id": product, "position": position}
        | {"event_type": ("cart", "click")[position % 2], "occurred_at": pd.Timestamp(2024, 7, 1, 10, position)}
        for (user, cart), products in carts.items()
        for position, product in enumerate(products or [None], 1)
    ]
    weeks = pd.date_range("2024-04-01", periods=15, freq="7D").repeat(2)
    tables["promotions"] = pd.DataFrame({"product_id": best_sellers, "starts_on": weeks.date, "ends_on": weeks.date})
    return tables | {"users": pd.concat([tables["users"], non_buyers]), "live_events": pd.DataFrame(live_events)}
