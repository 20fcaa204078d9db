"""The stages of a run where they differ on Spark."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, override

from basketry.build.features import Feature
from basketry.engine import Engine
from basketry.errors import UsageError
from basketry.progress import Progress
from basketry.publish.layout import StagePaths
from basketry.recipe import Recipe
from basketry.spark.project import SparkProject
from basketry.spark.session import check_installed, convert_spark_errors
from basketry.spark.warehouse import SparkWarehouse

if TYPE_CHECKING:
    from basketry.training.scoring import Scorer

# Hadoop reads these as glob syntax or URL escapes.
_UNSUPPORTED_PATH_CHARACTERS = set("*?[]{}\\'%")


class SparkEngine(Engine):
    warehouse: SparkWarehouse
    warehouse_class = SparkWarehouse

    def __init__(self, warehouse: SparkWarehouse, recipe: Recipe, paths: StagePaths, progress: Progress) -> None:
        check_installed()
        if characters := _UNSUPPORTED_PATH_CHARACTERS & set(str(paths.workspace)):
            raise UsageError(f"Spark can't use a path with {min(characters)} in it. Choose another --out.")
        super().__init__(warehouse, recipe, paths, progress)

    @cached_property
    def project(self) -> SparkProject:
        return SparkProject(self.warehouse, self.paths.warehouse, self.paths.workspace, self.progress)

    @override
    def close(self) -> None:
        if "project" in vars(self):
            self.project.close()
        super().close()

    @override
    def evaluate(self, ablation: bool = False) -> bool:
        # After `score` this table is a view, and added scores are inserted into it.
        self.warehouse.materialize_link("scores")
        return super().evaluate(ablation)

    @override
    def score_live(self, task: str, scorer: Scorer, features: Sequence[Feature]) -> None:
        from basketry.spark.scoring import score_live

        with convert_spark_errors(f"score the task {task}", self.project.log_path):
            score_live(self.project, task, scorer, features, self.paths.rankers)

    @override
    def write_published_table(self, name: str, sql: str) -> None:
        """The executors write the recommendations, so these are a directory of Parquet files."""
        if name != "recommendations":
            super().write_published_table(name, sql)
            return
        with convert_spark_errors(f"write {name}", self.project.log_path):
            self.project.register([name])
            rows = self.project.spark.table(self.project.graph.nodes[name].relation)
            rows.write.parquet(str(self.paths.published / f"{name}.parquet"))
