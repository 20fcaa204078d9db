"""Product, user, user x product and Markov tables as of now: the SQL models against pandas and Polars."""

from collections.abc import Iterator

from benchmarks.data_directory import DataDirectory
from benchmarks.dataframe_peers.launch import measure_peer
from benchmarks.results import Comparison, format_breakdown
from benchmarks.sql_models import TIMING_NOTE, build_models

KEYS = {
    "product_periods": ["product_key", "period"],
    "product_totals": ["snapshot_id", "product_key"],
    "product_stats": ["snapshot_id", "product_key"],
    "user_stats": ["query_id"],
    "user_product_counts": ["query_id", "product_key"],
    "product_transitions": ["snapshot_id", "product_key", "other_key"],
}
INPUTS = {
    "purchases": "select * exclude (timestamp_ms, session_id, weekday, hour, channel) from purchases",
    "profiles": "select profile_id as query_id, user_key, age, order_count, day from profiles",
}
PEERS = {"Polars": "polars_features", "pandas": "pandas_features"}


def run_benchmark(scale: float, data: DataDirectory) -> Iterator[Comparison]:
    with data.create_scratch_directory() as directory:
        built = build_models(data.get_download("instacart", scale), directory, list(KEYS))
        inputs, ours = built.export_inputs(INPUTS), built.measure_rebuild()
        for peer, module in PEERS.items():
            theirs = measure_peer(module, inputs, built.plan)
            for table, keys in KEYS.items():
                built.check_peer_table(peer, table, keys, theirs.result[table])
            yield Comparison(
                f"Product, user, user x product and Markov tables from {built.plan['events']:,} lines",
                peer,
                ours,
                theirs,
                f"The same columns and values, from `purchases`. {TIMING_NOTE}, and writes constants for what needs "
                f"clicks or a calendar, since Instacart has neither. {format_breakdown(ours.result)}",
            )
