"""Association rules between pairs of products: the SQL models against mlxtend, on as much as mlxtend can take."""

import contextlib
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.data_directory import DataDirectory
from benchmarks.harness import Limits, OverLimitError, measure_part, time_call
from benchmarks.results import Comparison, format_breakdown
from benchmarks.sql_models import TIMING_NOTE, build_models

MODELS = ("basket_counts", "basket_pairs", "rule_measures")
# The limit is on the whole process, which first imports mlxtend and reads its input.
START_UP_SECONDS = 10
MAX_SECONDS = 110
MAX_GIGABYTES = 8
# Shares of Instacart's size, each twice the one before.
SHARES = [2.0**-halvings for halvings in range(10, -1, -1)]
# Like the models, this leaves out orders too large to be a basket.
LINES = """
    select dense_rank() over (order by user_key, order_index) - 1 as basket, product_key
    from purchases
    where order_size <= 300
"""
# The models also count each pair's buyers and weigh it by recency, which mlxtend does not.
RULES = "(select product_key, other_key, baskets, support, confidence, lift from rule_measures_rows)"


def run_benchmark(scale: float, data: DataDirectory) -> list[Comparison]:
    """Double the input until mlxtend passes a limit. `scale` shortens the time that it is allowed."""
    limits = Limits(START_UP_SECONDS + MAX_SECONDS * scale, MAX_GIGABYTES * 1e9)
    algorithms = ["fpgrowth", "fpgrowth on a sparse table", "apriori"]
    largest: list[Comparison] = []
    for share in SHARES:
        with data.create_scratch_directory() as directory:
            built = build_models(data.get_download("instacart", share), directory, MODELS)
            lines, min_baskets = built.export_inputs({"lines": LINES})["lines"], built.plan["min_pair_baskets"]
            finished = {}
            for algorithm in algorithms:
                print(f"mlxtend's {algorithm} on {built.plan['events']:,} lines", file=sys.stderr)
                with contextlib.suppress(OverLimitError, MemoryError):
                    out = directory / f"{algorithm}.parquet"
                    finished[algorithm] = measure_part(_mine_rules, algorithm, lines, min_baskets, out, limits=limits)
            if not finished:
                break
            algorithms = sorted(finished, key=lambda name: finished[name].seconds)
            ours, theirs = built.measure_rebuild(), finished[algorithms[0]]
            built.check_peer_table("mlxtend", RULES, ["product_key", "other_key"], theirs.result)
            rule_count = built.fetch_scalar(f"select count(*) from {RULES}")
        note = (
            f"The input doubles until mlxtend needs over {limits.seconds:g} s or {MAX_GIGABYTES} GB; this is its "
            f"quickest way, with `max_len=2`. The same {rule_count:,} rules, of {min_baskets} baskets or more."
            f" {TIMING_NOTE}. {format_breakdown(ours.result)}"
        )
        work = f"Association rules from {built.plan['events']:,} lines"
        largest = [Comparison(work, f"mlxtend's {algorithms[0]}", ours, theirs, note)]
    if not largest:
        raise SystemExit(f"mlxtend finished no input in {limits.seconds:g} s. Raise --scale.")
    return largest


def _mine_rules(algorithm: str, lines_path: Path, min_baskets: int, out: Path) -> tuple[Path, float]:
    from mlxtend.frequent_patterns import apriori, association_rules, fpgrowth
    from scipy.sparse import csr_matrix

    lines = pd.read_parquet(lines_path)
    products, product_keys = pd.factorize(lines["product_key"])
    baskets = lines["basket"].to_numpy()
    count = int(baskets.max()) + 1

    def mine() -> pd.DataFrame:
        holds = csr_matrix((np.ones(len(baskets), np.bool_), (baskets, products)))
        if algorithm.endswith("sparse table"):
            table = pd.DataFrame.sparse.from_spmatrix(holds)  # type: ignore[attr-defined]
        else:
            # fpgrowth reads by basket, and apriori by product.
            table = pd.DataFrame(holds.toarray(order="C" if algorithm == "fpgrowth" else "F"), copy=False)
        support = (min_baskets - 0.5) / count
        if algorithm.startswith("fpgrowth"):
            itemsets = fpgrowth(table, support, max_len=2)
        else:
            itemsets = apriori(table, support, max_len=2, low_memory=True)
        measures = ["support", "confidence", "lift"]
        return pd.DataFrame(
            association_rules(itemsets, count, metric="lift", min_threshold=1 + 1e-12, return_metrics=measures)
        )

    rules, seconds = time_call(mine)
    rules.assign(
        product_key=product_keys[[min(itemset) for itemset in rules["antecedents"]]],
        other_key=product_keys[[min(itemset) for itemset in rules["consequents"]]],
        baskets=(rules["support"] * count).round(),
    ).drop(columns=["antecedents", "consequents"]).to_parquet(out, index=False)
    return out, seconds
