"""The computing stages of a run. They write to the staged warehouse and to the directories of `StagePaths`."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from basketry.build.compiler import load_graph
from basketry.build.features import Feature, drop_empty_features, find_features
from basketry.build.future_check import check_custom_models
from basketry.build.graph import CUSTOM_MODELS
from basketry.build.parameters import read_build_parameters
from basketry.build.project import Project
from basketry.build.stages import EVIDENCE_TAG, build_features, select_result_models
from basketry.errors import RankerMismatchError, UsageError
from basketry.forecast import stages as forecast
from basketry.progress import Progress
from basketry.publish.history import RunHistory
from basketry.publish.layout import FORMAT_VERSION, StagePaths
from basketry.publish.metadata import RunMetadata, write_recipe_table
from basketry.recipe import Recipe
from basketry.resources import THREAD_COUNT
from basketry.warehouse import Warehouse

if TYPE_CHECKING:
    from basketry.training.model import Model
    from basketry.training.scoring import Scorer

_PUBLISHED_TABLES = {
    "recommendations": "select * from recommendations",
    "related_products": "select * from related_products",
    "metrics": "select * from metrics order by task, list, metric, k, fold, strategy",
}
_COUNTED_TABLES = ("events", "catalogue", "user_index", "orders", "query_cuts", "candidates", "live_lists")
_CONTEXT_SETTINGS = ("is_dated", "horizon_days", "last_order_as_cart")
_SCORE_TABLES = ("scores", "probabilities")


class Engine:
    warehouse_class: type[Warehouse] = Warehouse

    def __init__(self, warehouse: Warehouse, recipe: Recipe, paths: StagePaths, progress: Progress) -> None:
        self.recipe, self.paths, self.progress = recipe, paths, progress
        self._main_connection = warehouse
        self.metadata = RunMetadata(warehouse)

    @cached_property
    def warehouse(self) -> Warehouse:
        """A connection that finds the intermediate models by name."""
        return self._main_connection.open_cursor()

    @cached_property
    def project(self) -> Project:
        return Project(self.warehouse, self.paths.warehouse, self.paths.workspace, self.progress)

    @cached_property
    def model(self) -> Model:
        from basketry.training.model import Model

        return Model.load(self.paths.rankers, THREAD_COUNT, self.paths.workspace)

    @property
    def has_lists(self) -> bool:
        """False for the task forecast alone, which needs none of the ranking models."""
        return self.recipe.tasks != ["forecast"]

    def close(self) -> None:
        """Release the engine's own resources. The caller closes the warehouse."""
        if "warehouse" in vars(self):
            self.warehouse.close()

    def check_rankers(self, are_saved: bool) -> None:
        """Refuse unusable rankers before the features are built."""
        from basketry.training.rankers import create_ranker

        if are_saved:
            self.model.check_custom_models(self._get_custom_checksums())
        training = self.recipe.training
        for name in () if are_saved else dict.fromkeys([*(training.rankers or ()), *training.parameters]):
            create_ranker(name, THREAD_COUNT, training.parameters.get(name), workspace=self.paths.workspace)

    def build(self, for_saved_rankers: bool = False) -> None:
        """Features and candidates. For saved rankers, only the live ones, with the parameters of their training."""
        from basketry.training.candidate_frames import write_candidate_views
        from basketry.training.embeddings.tables import write_embeddings

        graph = self.project.graph
        extras = self.model.extras if for_saved_rankers else self.recipe.training.list_extras()
        write_recipe_table(self._main_connection, self.recipe, backtest=not for_saved_rankers, extras=extras)
        # Nothing made from the old keys may meet the new ones.
        self.project.drop(graph.select_under("sources/results", "sources/fitted") | select_result_models(graph))
        self.project.create_sources()
        if for_saved_rankers:
            self.warehouse.insert_rows("build_parameters", self.model.build_parameters)
        if self.has_lists:
            build_features(self.project, lambda: write_embeddings(self.warehouse, self.progress))
        else:
            forecast.build_alone(self.project)
        if "forecast" in self.recipe.tasks:
            forecast.check_history(self.warehouse)
        if for_saved_rankers:
            self.model.check_context({"task": ", ".join(self.list_tasks())})
        custom_sql = {name: graph.nodes[name].sql for name in graph.select_under(CUSTOM_MODELS)}
        self.metadata.write(custom_sql=custom_sql, extras=extras, model_seconds=self.project.durations)
        self.metadata.write(build_id=uuid4().hex, is_future_checked=False)
        find = self.get_trained_features if for_saved_rankers else self.find_usable_features
        write_candidate_views(self.warehouse, self.metadata, graph, {task: find(task) for task in self.list_tasks()})

    def train(self) -> None:
        """Fit, backtest, choose each list's strategy, and save."""
        from basketry.training import choices
        from basketry.training.candidate_frames import write_candidate_views
        from basketry.training.model import Model
        from basketry.training.trainer import Trainer

        self.require_table("training_rows" if self.has_lists else "forecast_features", "build")
        if not self.warehouse.fetch_scalar("select has_backtest from settings"):
            raise UsageError("This warehouse was refreshed without past periods. Run `basketry build` first.")
        graph, training = self.project.graph, self.recipe.training
        self.project.drop(select_result_models(graph))
        for table in graph.select_under("sources/results") - {"build_parameters"}:
            self.warehouse.delete_rows(table)
        parameters = read_build_parameters(self.warehouse)
        self.model = Model(self._read_context(), parameters, self._get_custom_checksums(), self.metadata.read("extras"))
        if "forecast" in self.recipe.tasks:
            forecast.train(self.project, self.paths.rankers)
        if not self.has_lists:
            forecast.write_leaderboard_alone(self.project)
            self.model.save(self.paths.rankers)
            return
        for task in self.list_tasks():
            features = self.find_usable_features(task)
            trainer = Trainer(self.warehouse, task, graph.get_task_declaration(task), features, self.progress)
            self.model.tasks[task] = trainer.model
            if trainer.head_scopes:
                trainer.fit(training.rankers, training.parameters, self.paths.workspace)
                trainer.backtest(self.create_scorer(task, is_live=False), training.refit_for_test)
                if training.refit is not False and not training.refit_for_test:
                    trainer.refit(with_test=True, only_cheap=not training.refit)
                trainer.write_importances()
        built = self._run_results("due_curve")
        choices.choose_due_threshold(self.warehouse, self.model)
        choices.write_choices(self.warehouse, self.model)
        self._run_results("leaderboard", without=built)
        choices.choose_strategies(self.warehouse, self.model, training.strategy, training.cold_start_gate == "always")
        choices.write_choices(self.warehouse, self.model)
        self.project.run({"leaderboard"})
        if self.recipe.rules.list_campaign_rules():
            self._backtest_campaign_rules()
        self.model.save(self.paths.rankers)
        write_candidate_views(
            self.warehouse, self.metadata, graph, {task: self.get_trained_features(task) for task in self.list_tasks()}
        )

    def evaluate(self, ablation: bool = False) -> bool:
        """Intervals and breakdowns, saved beside the rankers. Returns whether the metrics were rebuilt."""
        from basketry.training.custom_scores import import_scores
        from basketry.training.intervals import write_intervals

        if not self.has_lists:
            self.require_table("forecast_results", "train")
            self._save_evidence()
            return False
        self.require_table("query_results", "train")
        graph = self.project.graph
        self._check_future_access()
        if ablation:
            self._run_ablation()
        if has_new_scores := import_scores(self.warehouse, self.paths.workspace) or ablation:
            self._run_results("metrics", without=graph.select_upstream(["due_curve"]))
        write_intervals(self.warehouse)
        evidence = graph.select_tagged(EVIDENCE_TAG)
        self._run_results(*evidence, without=graph.select_upstream(["metrics", "due_curve"]))
        self._save_evidence()
        return has_new_scores

    def score(self) -> None:
        """Live lists from the saved rankers, published."""
        from basketry.outcomes.campaigns import write_repeated_listings
        from basketry.training.choices import describe_fallbacks, write_choices

        self.require_table("candidates" if self.has_lists else "forecast_features", "build")
        self.model.check_custom_models(self._get_custom_checksums())
        self._check_future_access()
        self.model.check_context(self._read_context())
        self.model.check_build_parameters(read_build_parameters(self.warehouse))
        if "forecast" in self.recipe.tasks:
            forecast.score(self.project, self.paths.rankers)
            self.write_published_table("user_forecasts", "select * from user_forecasts order by user_id")
        if not self.has_lists:
            self._restore_evidence()
            return
        for table in _SCORE_TABLES:
            self.warehouse.delete_rows(table, "query_id in (select query_id from query_index where fold = 'live')")
        write_choices(self.warehouse, self.model)
        for task in self.list_tasks():
            self.progress.step(f"{task}: scoring the live queries")
            if (scorer := self.create_scorer(task, is_live=True)).strategies:
                self.score_live(task, scorer, self.get_trained_features(task))
        write_repeated_listings(self.warehouse, RunHistory(self.paths.workspace).list_runs())
        self._run_results("recommendations")
        self._restore_evidence()
        for message in describe_fallbacks(self.warehouse, self.model):
            self.progress.say(message)
        self.progress.step("writing the files")
        for name, sql in _PUBLISHED_TABLES.items():
            self.write_published_table(name, sql)
        if self.recipe.audience_products:
            self._publish_audiences()
        self.progress.step("writing the arrays for requests")
        self._export_arrays()

    def report(self, trained_on: date) -> None:
        from basketry.publish.report import write_report

        if self.has_lists:
            self.require_table("live_lists", "score")
            self.require_table("comparisons", "evaluate")
        graph = self.project.graph
        marts = graph.select_under("models/marts/report") - graph.select_tagged(EVIDENCE_TAG)
        self.project.run(marts if self.has_lists else marts & graph.select_upstream(["report_overview"]))
        write_report(self.warehouse, self.paths.published / "report.html", trained_on)

    def dbt(self, arguments: Sequence[str]) -> bool:
        has_backtest = "settings" not in self.warehouse.list_tables() or self.warehouse.fetch_scalar(
            "select has_backtest from settings"
        )
        write_recipe_table(self._main_connection, self.recipe, backtest=has_backtest)
        return self.project.run_dbt_command(arguments)

    def describe_run(self) -> dict[str, Any]:
        """The engine's part of `run.json`. Retention reads as_of and horizon_days from `settings`."""
        warehouse = self.warehouse
        has_lists, has_tasks = "live_lists" in warehouse.list_tables(), len(self.recipe.tasks) > 1
        sql = "select task, list, strategy from published_strategies order by all"
        strategies = warehouse.fetch_rows(sql) if self.has_lists else []
        return {
            "settings": warehouse.fetch_record("settings"),
            "plan": warehouse.fetch_record("plan"),
            "task_plans": warehouse.fetch_records("select * from task_plans order by task"),
            "strategies": {f"{task}/{name}" if has_tasks else name: strategy for task, name, strategy in strategies},
            "row_counts": {
                name: warehouse.fetch_scalar(f"select count(*) from {name}") for name in _COUNTED_TABLES if has_lists
            },
        }

    def list_tasks(self) -> list[str]:
        return [task for (task,) in self.warehouse.fetch_rows("select task from task_plans order by task")]

    def find_usable_features(self, task: str) -> list[Feature]:
        graph = self.project.graph
        return drop_empty_features(self.warehouse, graph, find_features(self.warehouse, graph, task))

    def get_trained_features(self, task: str) -> list[Feature]:
        by_name = {feature.name: feature for feature in find_features(self.warehouse, self.project.graph, task)}
        for missing in sorted(set(self.model.tasks[task].features) - set(by_name)):
            raise RankerMismatchError(
                f"The saved rankers need the feature {missing}, which is gone. Run `basketry run` to train new ones."
            )
        return [by_name[name] for name in self.model.tasks[task].features]

    def list_trained_features(self) -> list[str]:
        return sorted({name for model in self.model.tasks.values() for name in model.features})

    def create_scorer(self, task: str, is_live: bool) -> Scorer:
        """A scorer of every trained strategy or, for live queries, of the published ones. It records them."""
        from basketry.training.scoring import create_scorer

        # H&M's competition rewards a second colour of one product, which a shop's list leaves out.
        has_submission = is_live and (self.metadata.read("load") or {}).get("layout") == "hm"
        is_gated = self.recipe.training.cold_start_gate != "never"
        declaration = self.project.graph.get_task_declaration(task)
        return create_scorer(
            self.warehouse, task, self.model.tasks[task], declaration, is_live, is_gated, has_submission
        )

    def score_live(self, task: str, scorer: Scorer, features: Sequence[Feature]) -> None:
        from basketry.training.scoring import score_partitions, write_results

        for rows in score_partitions(self.warehouse, task, ["live"], scorer, features):
            write_results(self.warehouse, scorer.generate_results(rows))

    def write_published_table(self, name: str, sql: str) -> None:
        with self.warehouse.keep_join_order():
            path = self.paths.published / f"{name}.parquet"
            self.warehouse.write_parquet(sql, path, {"basketry_format_version": FORMAT_VERSION})

    def require_table(self, table: str, stage: str) -> None:
        if table not in self.warehouse.list_tables():
            raise UsageError(f"Run `basketry {stage}` first: the warehouse has no {table} yet.")

    def _publish_audiences(self) -> None:
        from basketry.audience.builder import write_recipe_audiences

        if write_recipe_audiences(self.project, self.recipe.audience_products, self.recipe.audience_size):
            self.write_published_table("audiences", "select * from audiences order by product_id, rank")

    def _backtest_campaign_rules(self) -> None:
        from basketry.outcomes.campaigns import write_campaign_results
        from basketry.training.scoring import write_test_pools

        for task in self.list_tasks():
            self.progress.step(f"{task}: backtesting the campaign rules")
            scorer = self.create_scorer(task, is_live=True)
            write_test_pools(self.warehouse, task, scorer, self.get_trained_features(task))
        self._run_results("campaign_backtest_lists")
        write_campaign_results(self.warehouse)

    def _export_arrays(self) -> None:
        from basketry.serve.export import export_arrays
        from basketry.serve.handler import RequestHandler

        features = {task: self.get_trained_features(task) for task in self.list_tasks()}
        export_arrays(self.warehouse, self.project.graph, features, self.recipe.input.timezone, self.paths.serving)
        # Arrays that can't answer are never published, and Numba caches the kernels before the first request.
        RequestHandler("", self.paths.serving, self.model, []).warm_up()

    def _run_results(self, *names: str, without: set[str] | None = None) -> set[str]:
        """Build these models, and those of their ancestors that depend on scores. Returns all that were selected."""
        graph = self.project.graph
        selected = graph.select_upstream(names) & select_result_models(graph)
        self.project.run(selected - (without or set()))
        return selected

    def _check_future_access(self) -> None:
        """Once for each build, refuse a custom model that reads past its query's cutoff."""
        if (custom_sql := self.metadata.read("custom_sql")) and not self.metadata.read("is_future_checked"):
            check_custom_models(self.warehouse, self.project.graph, custom_sql)
            self.metadata.write(is_future_checked=True)

    def _run_ablation(self) -> None:
        from basketry.training.ablation import write_ablation
        from basketry.training.trainer import Trainer

        graph = self.project.graph
        for task, model in self.model.tasks.items():
            if model.heads:
                declaration, features = graph.get_task_declaration(task), self.get_trained_features(task)
                trainer = Trainer(self.warehouse, task, declaration, features, self.progress)
                write_ablation(trainer, model, graph, self.paths.workspace, lambda: self._run_results("query_results"))

    def _save_evidence(self) -> None:
        directory = self.paths.rankers / EVIDENCE_TAG
        directory.mkdir(exist_ok=True)
        for name in self.project.graph.select_tagged(EVIDENCE_TAG) & self.warehouse.list_tables():
            self.warehouse.write_parquet(f"select * from {name} order by all", directory / f"{name}.parquet")

    def _restore_evidence(self) -> None:
        """A refreshed warehouse has no backtest, so it shows that of the saved rankers."""
        from basketry.build.project import write_comments

        graph, existing = self.project.graph, self.warehouse.list_tables()
        for name in sorted(graph.select_tagged(EVIDENCE_TAG) - existing):
            if (path := self.paths.rankers / EVIDENCE_TAG / f"{name}.parquet").exists():
                self.warehouse.import_parquet(graph.nodes[name].relation, path)
                write_comments(self.warehouse, graph.nodes[name])
        self.require_table("metrics" if self.has_lists else "leaderboard", "train")

    def _read_context(self) -> dict[str, object]:
        settings, plan = self.warehouse.fetch_record("settings"), self.warehouse.fetch_record("plan")
        context = {"task": ", ".join(self.list_tasks())} | {name: settings[name] for name in _CONTEXT_SETTINGS}
        return context | {name: plan[name] for name in ("knows_gap", "knows_hour")}

    def _get_custom_checksums(self) -> dict[str, str]:
        graph = self.project.graph
        return {name: graph.nodes[name].checksum for name in sorted(graph.select_under(CUSTOM_MODELS))}


def needs_retraining(rankers: Path) -> bool:
    """Whether these saved rankers were trained on features that this release no longer computes."""
    from basketry.training.model import FORMAT_VERSION as RANKERS_FORMAT_VERSION
    from basketry.training.model import read_manifest

    return bool(read_manifest(rankers)["format_version"] < RANKERS_FORMAT_VERSION)


def erase_from_serving(serving: Path, user_ids: Sequence[str]) -> None:
    """Remove users from one run's `serving/`, which may not exist."""
    from basketry.serve.erasure import erase_users

    erase_users(serving, user_ids)


def list_project_relations(workspace: Path) -> set[str]:
    """The relations that a plain `dbt run` creates in the main schema."""
    built_in = {name for name, node in load_graph().nodes.items() if node.schema == "main"}
    return built_in | {path.stem for path in (workspace / "models").rglob("*.sql")}
