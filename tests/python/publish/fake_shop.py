"""A workspace with the real loader and storage layer, and an engine that writes recognisable output at once."""

import json
from pathlib import Path

import duckdb

from basketry import Workspace
from basketry.publish.metadata import write_recipe_table
from basketry.training.model import FORMAT_VERSION
from basketry.warehouse import Warehouse

_LISTS = """
    select tasks.value as task, user_id, 'top' as list,
        row_number() over (partition by tasks.value, user_id order by product_id)::int as rank,
        product_id, product_id as name, 1.0 as score, 0.5 as probability, '{training}' as reason,
        null::varchar as order_id, null::varchar as session_id
    from (select distinct user_id from events where user_id is not null),
        (select distinct product_id from events),
        (from recipe where name = 'task' and value != 'session') as tasks
    where product_id not in (select value from recipe where name = 'blocked_products')
"""


class FakeEngine:
    """Each training has a number, which is in the rankers' manifest and in every list's reason."""

    warehouse_class = Warehouse
    training_count = 0

    def __init__(self, warehouse, recipe, paths, progress):
        self.warehouse, self.recipe, self.paths = warehouse, recipe, paths

    def close(self):
        pass

    def check_rankers(self, are_saved):
        pass

    def describe_run(self):
        as_of = self.warehouse.fetch_scalar("select (max(occurred_at)::date + 1)::varchar from events")
        return {"settings": {"as_of": as_of, "horizon_days": 7}}

    def build(self, for_saved_rankers=False):
        write_recipe_table(self.warehouse, self.recipe)
        self.warehouse.execute("create or replace table features as select distinct user_id from events")

    def train(self):
        FakeEngine.training_count += 1
        manifest = {"format_version": FORMAT_VERSION, "training": FakeEngine.training_count}
        (self.paths.rankers / "manifest.json").write_text(json.dumps(manifest))
        self.warehouse.execute(f"""
            create or replace table leaderboard as
            select 'top' as list, 'model' as strategy, 'map' as metric, 12 as k, 0.5::double as validation,
                {FakeEngine.training_count}::double as test, 0.1::double as test_low, 0.9::double as test_high,
                true as is_published, false as is_baseline
        """)

    def evaluate(self, ablation=False):
        (evidence := self.paths.rankers / "evidence").mkdir(exist_ok=True)
        self.warehouse.write_parquet("from leaderboard", evidence / "leaderboard.parquet")
        self.warehouse.write_parquet("from features", evidence / "user_results.parquet")

    def score(self):
        training = json.loads((self.paths.rankers / "manifest.json").read_text())["training"]
        if "leaderboard" not in self.warehouse.list_tables():
            self.warehouse.import_parquet("leaderboard", self.paths.rankers / "evidence" / "leaderboard.parquet")
        self.warehouse.execute(f"create or replace view recommendations as {_LISTS.format(training=training)}")
        path = self.paths.published / "recommendations.parquet"
        self.warehouse.write_parquet("from recommendations order by all", path, {"basketry_format_version": 1})
        self.warehouse.write_parquet("from leaderboard", self.paths.published / "metrics.parquet")
        (self.paths.serving / "vectors.npy").write_bytes(bytes(100_000))

    def report(self, trained_on):
        (self.paths.published / "report.html").write_text("<p>Example: u1</p>")


class Shop(Workspace):
    def __init__(self, directory):
        super().__init__(directory / "out", quiet=True)
        self.orders = directory / "orders.csv"
        self.recipe_path = self.directory / "basketry.yml"

    def write_orders(self, user_count=10, products=("p1", "p2", "p68"), day="2024-03-01"):
        lines = [f"u{user},{product},{day}" for user in range(user_count) for product in products]
        self.orders.write_text("\n".join(["user_id,product_id,occurred_at", *lines]))
        return self.orders

    def append_to_recipe(self, text):
        self.recipe_path.write_text(f"{self.recipe_path.read_text()}{text}\n")

    def read_lists(self):
        return read_records(self.directory / "published" / "recommendations.parquet")

    def get_trainings(self):
        """The training behind the visible rankers, and that behind the visible lists."""
        manifest = json.loads((self.directory / "rankers" / "manifest.json").read_text())
        return manifest["training"], int(self.read_lists()[0]["reason"])

    def execute_as_user(self, sql):
        with duckdb.connect(self.directory / "warehouse.duckdb") as connection:
            connection.execute(sql)


def read_records(path):
    import pyarrow.parquet

    with Path(path).open("rb") as file:
        return pyarrow.parquet.read_table(file).to_pylist()


def read_visible_files(workspace):
    paths = [path for name in ("published", "rankers") for path in (workspace / name).rglob("*") if path.is_file()]
    return {str(path.relative_to(workspace)): path.read_bytes() for path in paths}
