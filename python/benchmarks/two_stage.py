"""From files in H&M's layout to a list for every customer: Basketry against RecTools' two-stage model."""

from pathlib import Path

import duckdb
import pandas as pd

from benchmarks.command import run_to_submission
from benchmarks.data_directory import DataDirectory
from benchmarks.generators import hm
from benchmarks.quality.protocol import Shop, average_precisions, shop_of
from benchmarks.quality.purchases import PAIR, WEEK
from benchmarks.rectools_peer.launch import run_script
from benchmarks.results import Comparison

SHARE_OF_FULL_SIZE = 0.1


def run_benchmark(scale: float, data: DataDirectory) -> list[Comparison]:
    """Compare on generated files, with their last week held out. Scale 1.0 is a tenth of H&M's size."""
    as_of = pd.Timestamp(hm.FIRST_DAY + hm.DAYS) - WEEK
    files = data.get_download("hm", scale * SHARE_OF_FULL_SIZE)
    with data.create_scratch_directory() as directory:
        # Installing the peer's environment is no part of its time.
        run_script("--help")
        peer = run_script("hm", files, str(as_of.date()), directory / "rectools.parquet")
        ours = run_to_submission(files, directory / "workspace", "--as-of", str(as_of.date()))

        held_out = _purchases_from(files, as_of)
        customer_ids = pd.read_csv(files / "customers.csv", usecols=["customer_id"])["customer_id"]
        ours_map = _checked_map("Basketry", _submitted_lists(ours.result), customer_ids, held_out)
        peer_map = _checked_map("RecTools", pd.read_parquet(directory / "rectools.parquet"), customer_ids, held_out)
    return [
        Comparison(
            work=f"Files to lists for {len(customer_ids):,} customers",
            peer="RecTools two-stage",
            ours=ours,
            theirs=peer,
            note=f"MAP@12 {ours_map:.4f}, and the peer's {peer_map:.4f}. Ours is `run`, with its backtest and report, "
            "then `export --format kaggle`",
        )
    ]


def _submitted_lists(submission: Path) -> pd.DataFrame:
    rows = pd.read_csv(submission, dtype=str)
    lists = pd.DataFrame({"user_id": rows["customer_id"], "product_id": rows["prediction"].str.split()})
    lists = lists.explode("product_id")
    return lists.assign(rank=lists.groupby(level=0).cumcount() + 1).reset_index(drop=True)


def _purchases_from(files: Path, as_of: pd.Timestamp) -> Shop:
    with duckdb.connect() as connection:
        lines = connection.execute(
            """
            select customer_id as user_id, article_id as product_id, t_dat as day, price, null as category
            from read_csv($path, types = {'customer_id': 'varchar', 'article_id': 'varchar'})
            where t_dat >= $as_of
            """,
            {"path": str(files / "transactions_train.csv"), "as_of": as_of.date()},
        ).df()
    return shop_of(lines)


def _checked_map(contender: str, lists: pd.DataFrame, customer_ids: pd.Series[str], held_out: Shop) -> float:
    """MAP@12 over all of the week's buyers, new ones included, once every customer is seen to have a list."""
    unserved = len(set(customer_ids) - set(lists["user_id"].unique()))
    if unserved:
        raise RuntimeError(f"{contender} left {unserved:,} customers without a list, so the work is not the same.")
    return float(average_precisions(held_out.keyed(lists), held_out.purchases[PAIR].drop_duplicates()).mean())
