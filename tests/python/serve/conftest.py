import numpy as np
import pandas as pd
import pytest

from shops import SEEDS, copy_workspace, read_seed_events, write_recipe

# It reads the cart, the history and a built-in pair aggregate, so it is replayed with its parents.
CART_MODEL_SQL = """
select history.query_id, history.product_key, count(*) + max(rules.strength) as shared_orders
from {{ ref('cart_events') }} as cart
inner join {{ ref('history') }} as seeds on cart.query_id = seeds.query_id and cart.product_key = seeds.product_key
inner join {{ ref('history') }} as history
    on seeds.query_id = history.query_id and seeds.orders_ago = history.orders_ago
left join {{ ref('rule_scores') }} as rules
    on history.query_id = rules.query_id and history.product_key = rules.product_key
group by all
"""


@pytest.fixture(scope="session")
def experiment_shop(get_shared_workspace):
    """Carts and sessions, with a control group, the cold-start gate, an opted-out user, a custom feature and rules."""

    def build(workspace, directory):
        random = np.random.default_rng(0)
        visits = random.integers(0, 40, 160)
        live = pd.DataFrame({"user_id": [f"u{180 + 2 * visit:03}" for visit in visits], "session_id": visits})
        live["product_id"] = [f"p{number:02}" for number in random.integers(1, 95, len(live))]
        live["event_type"] = random.choice(["click", "click", "cart", "order"], len(live))
        live["occurred_at"] = pd.Timestamp("2024-07-03") + pd.to_timedelta(7 * live.index, "s")
        live.to_parquet(directory / "live.parquet")
        (workspace.directory / "models").mkdir()
        (workspace.directory / "models" / "shared_orders.sql").write_text(CART_MODEL_SQL)
        training = {"rankers": ["lightgbm", "logistic"], "cold_start_gate": "always", "extras": ["markov"]}
        training |= {"candidates": 30, "strategy": {"click": "ensemble", "cart": "session_rules"}}
        rules = {"pins": [{"products": "p60"}], "boosts": [{"categories": "Fruit", "factor": 3}]}
        rules |= {"revenue_weight": 0.5, "recent_purchase_days": 3}
        (directory / "pairs.csv").write_text("user_id,product_id\nu005,p60\nno events,p60\n")
        settings = {"control_share": 0.2, "opted_out_users": ["u002"], "list_size": 10, "rules": rules}
        write_recipe(workspace, training=training, input={"excluded_pairs": str(directory / "pairs.csv")}, **settings)
        # A click before each purchase gives the session's rankers enough to learn from.
        events = read_seed_events()
        clicks = events.query("event_type == 'order'").assign(event_type="click", order_id=None, position=None)
        clicks["session_id"] = "before " + events["order_id"].astype(str)
        clicks["occurred_at"] -= pd.to_timedelta(random.integers(1, 600, len(clicks)), "s")
        pd.concat([events, clicks]).to_parquet(directory / "events.parquet")
        files = {name: SEEDS / f"seed_{name}.csv" for name in ("products", "users")}
        workspace.run(directory / "events.parquet", task=["cart", "session"], live=directory / "live.parquet", **files)

    return get_shared_workspace("experiment", build)


@pytest.fixture(scope="session")
def campaign_shop(get_shared_workspace, period_shop):
    """period_shop, refreshed four days later with every campaign rule."""

    def build(workspace, directory):
        workspace.directory.rmdir()
        copy_workspace(period_shop, workspace.directory)
        # Each user then bought their first suggestion, some on the day of the run and some on the last day.
        orders = period_shop.query("""
            select user_id, product_id, 'late ' || user_id as order_id, 'order' as event_type, 1 as quantity,
                if(user_id < 'u100', timestamp '2024-07-01 10:00:00', timestamp '2024-07-04 10:00:00') as occurred_at
            from recommendations where list = 'top' and rank = 1
        """)
        pd.concat([read_seed_events(), orders]).to_parquet(directory / "events.parquet")
        products = pd.read_csv(period_shop.directory.parent / "products.csv", dtype=str)
        # Some products lack a price or a cost, and some are sold at a loss.
        products["price"] = (1 + products.index % 7).where(products.index % 3 > 0)
        products["cost"] = (0.5 + products.index % 4 / 3).where(products.index % 5 > 0)
        products.loc[products["product_id"] == "p62", "is_available"] = "false"
        products.to_csv(directory / "products.csv", index=False)
        (directory / "pairs.csv").write_text("user_id,product_id\n" + "".join(f"u{n:03},p60\n" for n in range(1, 50)))
        inputs = {"products": "../products.csv", "excluded_pairs": "../pairs.csv"}
        inputs |= {"events": ["../events.parquet"], "users": str(SEEDS / "seed_users.csv")}
        rules = {
            "blocked_products": "p61",
            "max_per_category": 3,
            "pins": [
                {"products": "p63", "starts_on": "2024-07-06"},
                {"products": ["p61", "p62", "p60", "p07"], "starts_on": "2024-07-05", "ends_on": "2024-07-05"},
            ],
            "boosts": [
                {"categories": "Produce", "factor": 4},
                {"products": "p02", "factor": 0.1},
                {"products": "p64", "factor": 100, "ends_on": "2024-07-04"},
            ],
            "margin_weight": 0.5,
            "recent_purchase_days": 1,
            "rotate_after_runs": 1,
            "reason_templates": {"regular_purchase": "{date}: alle {days} Tage {{ 1 }}'; --"},
        }
        write_recipe(workspace, task="next_period", input=inputs, rules=rules, control_share=0.2)
        workspace.run(train=False)

    return get_shared_workspace("campaign", build)
