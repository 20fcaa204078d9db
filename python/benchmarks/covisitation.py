"""Co-visitation weights from sessions: the SQL models against Polars, in time and in memory."""

from benchmarks.data_directory import DataDirectory
from benchmarks.dataframe_peers.launch import measure_peer
from benchmarks.results import Comparison, format_breakdown
from benchmarks.sql_models import TIMING_NOTE, build_models

SHARE_OF_FULL_SIZE = 0.1
KEYS = {"product_visits": ["snapshot_id", "product_key"], "covisits": ["snapshot_id", "product_key", "other_key"]}
EVENTS = """
    select user_key, period, session_id, product_key, event_type, timestamp_ms, position
    from timeline
    where event_type != 'return'
"""
PARAMETERS = {
    "cutoff_day": "select cutoff_day from snapshots",
    "neighbour_count": "select 2 * max(neighbour_count) from task_plans",
    "partition_count": "select count(*) from key_ranges where scope = 'product'",
}


def run_benchmark(scale: float, data: DataDirectory) -> list[Comparison]:
    """Scale 1.0 is a tenth of OTTO's size."""
    with data.create_scratch_directory() as directory:
        download = data.get_download("otto", scale * SHARE_OF_FULL_SIZE)
        built = build_models(download, directory, ["visit_products", *KEYS])
        plan = built.plan | {name: built.fetch_scalar(sql) for name, sql in PARAMETERS.items()}
        ours = built.measure_rebuild()
        theirs = measure_peer("polars_covisits", built.export_inputs({"events": EVENTS}), plan)
        for table, keys in KEYS.items():
            built.check_peer_table("Polars", table, keys, theirs.result[table])
    note = (
        f"The same weights for the same {plan['neighbour_count']} neighbours a product; both sides count in the same "
        f"number of product ranges, {plan['partition_count']}. {TIMING_NOTE}. {format_breakdown(ours.result)}"
    )
    return [Comparison(f"Co-visitation from {plan['events']:,} events", "Polars", ours, theirs, note)]
