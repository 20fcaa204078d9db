"""Building the compiled models on given rows, in memory and without dbt or training."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from basketry.build.project import Project
from basketry.build.stages import build_features
from basketry.progress import Progress
from basketry.training.embeddings.tables import write_embeddings
from basketry.warehouse import Warehouse
from shops import SEEDS, read_seed_events


class Replay(Warehouse):
    @classmethod
    def create(cls, recipe=None, **tables):
        """`recipe` maps the names of the table `recipe` to a value or a list. Sources not in `tables` are empty."""
        database = cls.open_in_memory()
        # The compiled SQL names this catalog.
        database.execute("attach ':memory:' as warehouse; use warehouse")
        replay = database.open_cursor()
        replay._database, replay._built, replay._given = database, set(), set()
        # This directory has no custom models, so dbt never opens the warehouse path.
        directory = Path(__file__).parent
        replay.project = Project(replay, directory / "unused.duckdb", directory, Progress(quiet=True))
        replay.graph = replay.project.graph
        replay.project.create_sources()
        replay.set_recipe(recipe or {})
        for name, rows in tables.items():
            replay.set_rows(name, rows)
        return replay

    def set_recipe(self, recipe):
        values = {name: value if isinstance(value, list) else [value] for name, value in recipe.items()}
        self.set_rows("recipe", [{"name": name, "value": str(item)} for name in values for item in values[name]])

    def set_rows(self, name, rows):
        """Replace the rows of a source, or stub a model, with a frame or a list of dicts."""
        node, frame = self.graph.nodes[name], pd.DataFrame(rows)
        if node.kind == "source":
            self.delete_rows(node.relation)
            self.append_rows(node.relation, dict(frame.items()))
        else:
            self.project.drop([name])
            self.connection.from_df(frame).create(node.relation)
            self._given.add(name)
        self._built -= self.graph.select_downstream([name])

    def set_sql(self, name, sql):
        self.graph.nodes[name] = replace(self.graph.nodes[name], sql=sql)
        self._built -= self.graph.select_downstream([name])

    def build(self, *targets):
        """Build the targets and their outdated ancestors, as far as the stubs. No embedding is fitted."""
        selected = set(targets)
        for name in reversed(self.graph.topological_order):
            if name in selected - self._given:
                selected.update(self.graph.nodes[name].parents)
        self.project.run(selected - self._given - self._built)
        self._built |= selected
        return self

    def build_features(self):
        """Build every model that doesn't depend on scores, with the embeddings."""
        build_features(self.project, lambda: write_embeddings(self, Progress(quiet=True)))
        self._built |= set(self.project.durations)
        return self


def approximate(expected):
    """`pytest.approx` of a mapping with single-precision values, in which None equals only None."""
    return {
        key: value if value is None else pytest.approx(value, rel=1e-5, abs=1e-6) for key, value in expected.items()
    }


def read_seed_tables():
    """The seed shop as source tables, with every product available."""
    products, users = pd.read_csv(SEEDS / "seed_products.csv"), pd.read_csv(SEEDS / "seed_users.csv")
    return {
        "events": read_seed_events(),
        "products": products.drop(columns=["brand", "is_available"]),
        "product_attributes": products.melt("product_id", "brand", "attribute").dropna(),
        "users": users[["user_id", "age"]],
        "user_attributes": users.melt("user_id", "region", "attribute").dropna(),
    }
