"""The baselines' lists on the day of a run, stored so that its outcomes have something to be compared with."""

from pathlib import Path

from basketry.outcomes.models import open_overrides
from basketry.warehouse import Warehouse

# The tasks whose lists are for a user's coming period. Those of a cart or a session end with the visit.
SCORED_TASKS = ("next_period", "next_basket")
# Above this, baselines are stored for a random sample of the users.
MAX_BASELINE_USERS = 20_000

# User keys follow a hash of the id, so the first are a random sample.
_USERS = f"""
    select query_id, task, user_id from query_cuts
    where fold = 'live' and task in {SCORED_TASKS} and not is_control and order_id is null and session_id is null
    qualify row_number() over (partition by task order by user_key) <= {MAX_BASELINE_USERS}
"""
# Ranking within integer keys takes half the time of ranking within names.
_NUMBERED = """
    select assignments.* replace (lists.list_number::tinyint as list, 0::tinyint as strategy)
    from ({}) as assignments inner join lists using (task, list)
"""
_LISTS = """
    insert into run_entries
    select query_id, lists.list, list_rank, product_key
    from run_strategy_lists as entries inner join run_query_index as queries using (query_id)
    inner join lists on queries.task = lists.task and entries.list = lists.list_number
    union all
    select query_id, list, list_rank, product_key from run_last_order_sets
"""
# As in the backtest, the baseline of `due` sends as many reminders as the published list.
_REMINDERS = """
    insert into run_entries
    select query_id, 'due', row_number() over (partition by query_id order by product_key), product_key
    from (
        from run_reminders order by decayed_frequency desc, query_id, product_key
        limit (select count(*) from live_lists semi join run_users using (query_id) where list = 'due')
    )
"""


def write_baseline_lists(warehouse: Warehouse, path: Path) -> None:
    with open_overrides(warehouse) as models:
        cursor = models.cursor
        models.override("users", _USERS)
        if not cursor.fetch_scalar("select is_dated and exists (from run_users) from settings"):
            return
        models.override("query_index", "from query_index semi join run_users using (query_id)")
        models.override("published_strategies", "select task, list, baseline as strategy from lists")
        models.override("entries", "select query_id, list, list_rank, product_key from live_lists limit 0")
        models.rebuild("queries", kind="view")
        models.override("strategy_assignments", _NUMBERED.format(models.get_sql("strategy_assignments")), "view")
        models.rebuild("strategy_scores", "strategy_lists", "last_order_sets", "due_products", kind="view")
        models.override("reminders", "select query_id, product_key, decayed_frequency from run_due_products")
        cursor.execute(_REMINDERS)
        for bounds in cursor.fetch_rows("""
            select distinct first_key, last_key, first_profile, last_profile from query_ranges
            where scope = 'live_query' and exists (from run_users where query_id between first_key and last_key)
        """):
            cursor.set_query_range(bounds)
            cursor.execute(_LISTS)
        cursor.write_parquet(
            """
            select task, user_id, list, list_rank as rank, product_id
            from run_entries inner join run_users using (query_id) left join catalogue using (product_key)
            """,
            path,
        )
