"""Train on the seed shop and read the evidence, through the Python API.

python examples/train_and_evaluate.py [WORKSPACE]
"""

import sys
from pathlib import Path

from basketry import Workspace

seeds = Path(__file__).parents[1] / "seeds"
shop = Workspace(sys.argv[1] if len(sys.argv) > 1 else "scratch/example")

shop.load(seeds / "seed_events.csv", products=seeds / "seed_products.csv", users=seeds / "seed_users.csv")
shop.build()
shop.train()
leaderboard = shop.evaluate()
print(leaderboard.query("list == 'top'")[["strategy", "validation", "test", "test_low", "test_high"]])

shop.score()
print(shop.recommend("u001").query("list == 'top' and rank <= 5")[["rank", "name", "reason"]])
