"""Submission files for the Instacart, H&M and OTTO competitions."""

from dataclasses import dataclass
from pathlib import Path

from basketry.errors import BasketryError, UsageError
from basketry.frames import LIVE, shards
from basketry.publish.export import write_csv
from basketry.publish.metadata import RunMetadata
from basketry.warehouse import Warehouse


@dataclass(frozen=True)
class _Submission:
    task: str
    header: tuple[str, str]
    # Selects id, row_index (the order of rows), product_key and list_rank, for the queries that {shard} picks.
    sql: str
    expected_rows: str
    product_pattern: str
    min_products: int
    max_products: int


_SUBMISSIONS = {
    "instacart": _Submission(
        "next_basket",
        ("order_id", "products"),
        """
        select order_id as id, try_cast(order_id as bigint) as row_index, product_key, list_rank
        from live_lists inner join query_cuts using (query_id)
        where list = 'reorder' and {shard}
        """,
        "select count(distinct order_id) from live_events",
        r"\d+|None",
        1,
        10_000,
    ),
    # From the scores, since the competition rewards a second colour of one product and a shop's list doesn't.
    "hm": _Submission(
        "next_period",
        ("customer_id", "prediction"),
        """
        with best as (
            select query_id, product_key,
                row_number() over (partition by query_id order by score desc, product_key) as list_rank
            from scored_lists where is_live and list = 'top' and {shard}
            qualify list_rank <= 12
        )
        select user_id as id, users.sample_position as row_index, best.product_key, best.list_rank
        from best
        inner join query_cuts using (query_id)
        left join users using (user_id)
        where users.sample_position is not null or not exists (select 1 from users where sample_position is not null)
        """,
        "select coalesce(nullif(count(sample_position), 0), (select users from plan)) from users",
        r"\d{10}",
        12,
        12,
    ),
    "otto": _Submission(
        "session",
        ("session_type", "labels"),
        """
        select user_id || '_' || list || 's' as id, try_cast(user_id as bigint) as row_index, product_key, list_rank
        from live_lists inner join query_cuts using (query_id)
        where list_rank <= 20 and {shard}
        """,
        "select 3 * count(distinct user_id) from live_events",
        r"\d+",
        1,
        20,
    ),
}


def write_submission(warehouse: Warehouse, path: Path) -> None:
    layout = (RunMetadata(warehouse).read("load") or {}).get("layout")
    if layout not in _SUBMISSIONS:
        raise UsageError("--format kaggle is for the Instacart, H&M and OTTO downloads. Use --format csv.")
    submission = _SUBMISSIONS[layout]
    if warehouse.fetch_scalar("select task from settings") != submission.task:
        raise UsageError(f"This competition's file needs --task {submission.task}.")
    if not (expected := warehouse.fetch_scalar(submission.expected_rows)):
        raise UsageError("The download has no test orders or sessions, so there is nothing to submit.")
    warehouse.execute("create temp table submission (id string, row_index bigint, products string[])")
    for shard, _ in shards(warehouse, LIVE):
        warehouse.execute(f"""
            insert into submission
            select id, row_index, list(coalesce(product_id, 'None') order by list_rank)
            from ({submission.sql.format(shard=shard)}) left join catalogue using (product_key)
            group by id, row_index
        """)
    rows, invalid_id = warehouse.fetch_rows(f"""
        select count(distinct id), min(id) filter (
            where len(products) not between {submission.min_products} and {submission.max_products}
                or list_unique(products) != len(products)
                or not regexp_full_match(array_to_string(products, ' ') || ' ', '(({submission.product_pattern}) )+')
        )
        from submission
    """)[0]
    if rows != expected:
        raise BasketryError(f"The submission would have {rows:,} rows and needs {expected:,}. Nothing was written.")
    if invalid_id is not None:
        raise BasketryError(f"The products for {invalid_id} don't fit the competition's format. Nothing was written.")
    names = f"id as {submission.header[0]}, array_to_string(products, ' ') as {submission.header[1]}"
    write_csv(warehouse, f"select {names} from submission order by row_index, id", path)
