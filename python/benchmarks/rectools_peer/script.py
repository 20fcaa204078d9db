# /// script
# requires-python = ">=3.11,<3.13"
# dependencies = [
#     "rectools[catboost]==0.19.0",
#     # Recent releases of pyarrow need NumPy 2, without declaring it.
#     "pyarrow>=18,<21",
# ]
# ///
"""Lists from RecTools: for the questions of the quality benchmark, or for every customer of H&M's files."""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.quality.purchases import PAIR, Question, Request, filled
from benchmarks.rectools_peer.models import recommend


def answer(directory: Path) -> None:
    job = json.loads((directory / "job.json").read_text())
    question = Question(pd.read_parquet(directory / "past.parquet"), pd.Timestamp(job["as_of"]), np.array(job["users"]))
    for number, lists in enumerate(recommend(question, [Request(**request) for request in job["requests"]])):
        lists.to_parquet(directory / f"lists_{number}.parquet", index=False)


def serve_every_customer(directory: Path, as_of: pd.Timestamp, out: Path) -> None:
    customer_ids = pd.Index(
        pd.read_csv(directory / "customers.csv", usecols=["customer_id"], engine="pyarrow").iloc[:, 0]
    )
    articles = pd.read_csv(
        directory / "articles.csv", usecols=["article_id", "product_type_no"], dtype={"article_id": str}
    )
    lines = pd.read_csv(directory / "transactions_train.csv", engine="pyarrow", dtype={"t_dat": "datetime64[ns]"})
    lines = lines[lines["t_dat"] < as_of]
    product_keys = pd.Index(articles["article_id"].astype(int)).get_indexer(pd.Index(lines["article_id"]))
    past = pd.DataFrame(
        {
            "user_key": customer_ids.get_indexer(pd.Index(lines["customer_id"])),
            "product_key": product_keys,
            "category_key": articles["product_type_no"].to_numpy()[product_keys],
            "day": lines["t_dat"],
            "price": lines["price"],
        }
    ).drop_duplicates([*PAIR, "day"])
    del lines

    request = Request("top", {"model": "two_stage", "depth": 6})
    (lists,) = recommend(Question(past, as_of, np.unique(past["user_key"])), [request])
    lists = filled(lists, Question(past, as_of, np.arange(len(customer_ids))), "top")
    pd.DataFrame(
        {
            "user_id": customer_ids.to_numpy()[lists["user_key"]],
            "product_id": articles["article_id"].to_numpy()[lists["product_key"]],
            "rank": lists["rank"].to_numpy(),
        }
    ).to_parquet(out, index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("answer", help="answer the job in a directory").add_argument("directory", type=Path)
    hm = commands.add_parser("hm", help="from H&M's files to a list for every customer")
    hm.add_argument("directory", type=Path)
    hm.add_argument("as_of", type=pd.Timestamp)
    hm.add_argument("out", type=Path)
    arguments = parser.parse_args()
    if arguments.command == "answer":
        answer(arguments.directory)
    else:
        serve_every_customer(arguments.directory, arguments.as_of, arguments.out)


if __name__ == "__main__":
    main()
