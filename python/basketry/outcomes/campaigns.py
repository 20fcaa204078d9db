"""The inputs of the campaign models that SQL alone can't give: earlier runs' lists, and each rule's test metric."""

from collections.abc import Sequence
from datetime import date

from basketry.outcomes.baselines import SCORED_TASKS
from basketry.outcomes.models import open_overrides
from basketry.publish.layout import LISTS
from basketry.publish.run import Run
from basketry.warehouse import Warehouse, format_parquet_scan, quote_literal

_RULE_STRATEGIES = """
    select task, list, strategy, 'test' as only_fold
    from lists,
        (select value from recipe where name = 'campaign_rules' union all values ('all'), ('none')) as _(strategy)
    where not is_set
"""
_INSERT_RESULTS = """
    insert into campaign_results by name
    select task, list, strategy as rule, sum(numerator) / sum(denominator) as value, count(*) as queries,
        any_value(hit_value) as hit_value
    from run_query_results
    left join (
        select task, list, strategy, sum(is_hit::int * line_value * weight) as hit_value
        from campaign_backtest_lists
        inner join held_out_queries using (query_id)
        inner join lists using (task, list)
        inner join product_adjustments using (snapshot_id, product_key)
        where list_rank <= k
        group by all
    ) using (task, list, strategy)
    group by all
"""


def write_campaign_results(warehouse: Warehouse) -> None:
    """Measure campaign_backtest_lists with the backtest's own metric models."""
    with open_overrides(warehouse) as models:
        models.override("backtest_lists", "from campaign_backtest_lists", kind="view")
        models.override("evaluated_strategies", _RULE_STRATEGIES)
        models.rebuild("query_metrics", "query_results")
        models.cursor.execute(_INSERT_RESULTS)


def write_repeated_listings(warehouse: Warehouse, runs: Sequence[Run]) -> None:
    """Fill repeated_listings from the last retained run of each day before as_of. `runs` are newest first."""
    settings = warehouse.fetch_record("settings")
    warehouse.delete_rows("repeated_listings")
    if not (run_count := settings["rotate_after_runs"]):
        return
    scans = {}
    for run in reversed(runs):
        if run.is_published and not run.is_pruned and run.settings.get("as_of") and (run.directory / LISTS).exists():
            # The lists of format version 1 have no column task.
            task = quote_literal(run.settings.get("task")) if run.record.get("is_migrated") else "task"
            if (days_ago := (settings["as_of"] - date.fromisoformat(run.settings["as_of"])).days) > 0:
                scans[days_ago] = f"""
                    select distinct {task} as task, list, user_id, product_id, {days_ago} as days_ago
                    from {format_parquet_scan(run.directory / LISTS)}
                """
    if len(scans) >= run_count:
        warehouse.execute(f"""
            insert into repeated_listings by name
            select * from ({" union all ".join(scans.values())})
            semi join (from lists where task in {SCORED_TASKS} and not is_set) using (task, list)
            qualify row_number() over (partition by task, list, user_id, product_id order by days_ago) = {run_count}
        """)
