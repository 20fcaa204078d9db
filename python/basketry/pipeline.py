"""The stages of one command, in order, and the commit of their results."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any
from uuid import uuid4

from basketry.engine import Engine, list_project_relations, needs_retraining
from basketry.errors import BasketryError, RankerMismatchError, UsageError
from basketry.load.stage import run_load_stage
from basketry.outcomes.tracker import HistoryTracker
from basketry.progress import Progress
from basketry.publish import erasure, guards
from basketry.publish.campaign_checks import check_campaign_inputs, check_reason_templates
from basketry.publish.database import write_destination
from basketry.publish.files import link_file, list_files, remove_path, write_text_atomically
from basketry.publish.layout import (
    BASELINE_LISTS,
    EVIDENCE,
    FEATURE_PROFILE,
    FORMAT_VERSION,
    LISTS,
    OUTCOME_FILES,
    PUBLISHED,
    PUBLISHED_RECORD,
    RANKERS,
    RECIPE,
    REPORT,
    SERVING,
    WAREHOUSE,
)
from basketry.publish.metadata import RunMetadata, apply_memory_limit, write_recipe_table
from basketry.publish.ownership import UserRelations
from basketry.publish.retention import prune_runs
from basketry.publish.run import Run, format_run_id
from basketry.publish.staging import StagingArea, open_transaction
from basketry.recipe import Recipe
from basketry.recipe_file import read_recipe, render_recipe
from basketry.spark.warehouse import remove_unused_tables

_LIBRARIES = ("basketry", "duckdb", "dbt-core", "dbt-duckdb", "lightgbm", "numpy")


@dataclass(frozen=True)
class LoadOptions:
    recipe_changes: dict[str, Any]
    as_of: date | None = None
    # DataFrames and URLs with a password, by the text that represents them in the recipe.
    transient_sources: Mapping[str, object] = field(default_factory=dict)


class Pipeline:
    """Call the stages, then `commit`. With `load_options` it starts from a warehouse without Basketry's tables."""

    def __init__(self, staging: StagingArea, progress: Progress, load_options: LoadOptions | None) -> None:
        self._staging, self._history, self._progress = staging, staging.history, progress
        self._recipe_path = staging.workspace / RECIPE
        self._saved_recipe = read_recipe(self._recipe_path) if self._recipe_path.exists() else Recipe()
        recipe = self._saved_recipe.apply_changes(load_options.recipe_changes if load_options else {})
        # A refused first load names a setting to change, so the file must exist.
        if not self._recipe_path.exists() and recipe.input.events:
            write_text_atomically(self._recipe_path, render_recipe(self._recipe_path, self._saved_recipe, recipe))
            self._saved_recipe = recipe
        self._recipe_snapshot = staging.directory / RECIPE
        if self._recipe_path.exists():
            self._recipe_path.copy(self._recipe_snapshot)
        self._as_of = load_options.as_of if load_options else None
        self._transient_sources = load_options.transient_sources if load_options else {}
        self._current = self._history.get_current_run()
        self._pending = self._history.get_pending_run()
        # Holds training_id and trained_at, once this command has rankers.
        self._training: dict[str, Any] | None = None
        is_fresh = load_options is not None
        owned = staging.stage_warehouse(recipe, is_fresh, lambda: list_project_relations(staging.workspace))
        engine_class = get_engine_class(recipe)
        self.warehouse = engine_class.warehouse_class.open_writable(staging.paths.warehouse)
        apply_memory_limit(self.warehouse, recipe)
        self._metadata = RunMetadata(self.warehouse)
        self._user_relations = UserRelations(self.warehouse, owned)
        self.engine = engine_class(self.warehouse, recipe, staging.paths, progress)
        self._tracker = HistoryTracker(self.warehouse, staging)

    @property
    def recipe(self) -> Recipe:
        return self.engine.recipe

    def close(self) -> None:
        self.engine.close()
        self.warehouse.close()

    def run_all_stages(self, train: bool, publish: bool, accept_input_drop: bool) -> None:
        if publish:
            self._history.check_conflicts({Path(LISTS), Path(REPORT), Path(PUBLISHED_RECORD)})
        train = train or self._needs_retraining()
        if not train:
            self._stage_saved_rankers()
        self.engine.check_rankers(are_saved=not train)
        self.load(accept_input_drop)
        if publish:
            self._check_input_drop()
        self.build(for_saved_rankers=not train)
        if not train and (reason := self._tracker.find_retraining_reason(self.recipe.retrain, self._training or {})):
            self._progress.say(f"Retraining, because {reason}.")
            remove_path(self._staging.paths.rankers)
            self._staging.paths.rankers.mkdir()
            self.build()
            train = True
        if train:
            self.train()
            self.evaluate()
        if publish:
            self.score()
            self.report()

    def load(self, accept_input_drop: bool = False) -> None:
        workspace, as_of = self._staging.workspace, self._as_of or self.recipe.as_of
        with self._run_stage("load"):
            self.engine.recipe, record = run_load_stage(
                self.warehouse,
                self.recipe,
                as_of,
                workspace,
                self._staging.paths.scratch,
                self._progress,
                self._transient_sources,
            )
            erasure.delete_suppressed_users(self.warehouse, workspace)
            self._metadata.write(
                load=record,
                as_of=as_of and str(as_of),
                input_counts=guards.count_inputs(self.warehouse),
                accept_input_drop=accept_input_drop,
                load_settings=guards.get_stage_settings(self.recipe, "load"),
            )
            write_recipe_table(self.warehouse, self.recipe)
            self._check_rules()

    def build(self, for_saved_rankers: bool = False) -> None:
        self._check_settings("load")
        if "load" not in self._progress.seconds:
            self._check_rules()
        with self._run_stage("build"):
            self.engine.build(for_saved_rankers=for_saved_rankers)
        settings = guards.get_stage_settings(self.recipe, "build")
        self._metadata.write(build_settings=settings, run_id=None, training_id=None)

    def train(self) -> None:
        self._check_settings("load", "build")
        with self._run_stage("train"):
            self.engine.train()
        self._training = {"training_id": uuid4().hex, "trained_at": _get_timestamp()}
        self._metadata.write(training_id=self._training["training_id"], run_id=None)

    def evaluate(self, ablation: bool = False) -> None:
        self._check_settings("load", "build")
        self._stage_saved_rankers()
        # The engine overwrites the evidence, which must not change through a hard link in the earlier run.
        for path in list_files(self._staging.run_directory, EVIDENCE):
            linked = self._staging.run_directory / path
            linked.copy(self._staging.paths.scratch / "evidence").replace(linked)
        with self._run_stage("evaluate"):
            has_new_scores = self.engine.evaluate(ablation)
        current = self._current
        if has_new_scores and current and current.is_published and self._metadata.read("run_id") == current.run_id:
            self.report()

    def score(self, accept_input_drop: bool = False) -> None:
        self._check_settings("load", "build")
        if not accept_input_drop:
            self._check_input_drop()
        if self._needs_retraining():
            self.train()
            self.evaluate()
        self._stage_saved_rankers()
        with self._run_stage("score"):
            self.engine.score()
            if user_ids := self.recipe.opted_out_users:
                erasure.erase_from_parquet_files(self.warehouse, self._staging.paths.published, user_ids, {})
        if "monitoring" in self.warehouse.list_tables():
            with self._run_stage("history"):
                self._tracker.update(self.engine.list_trained_features())

    def report(self) -> None:
        self._check_settings("load", "build")
        if "score" not in self._progress.seconds:
            if self._current is None or self._metadata.read("run_id") != self._current.run_id:
                raise UsageError("The warehouse does not hold the current run's lists. Run `basketry score` first.")
            self._stage_saved_rankers()
            self._staging.link_run_files(self._current, PUBLISHED, SERVING, without=[REPORT, PUBLISHED_RECORD])
        with self._run_stage("report"):
            self.engine.report(datetime.fromisoformat((self._training or {})["trained_at"]).date())

    def dbt(self, arguments: Sequence[str]) -> None:
        if not self.engine.dbt(arguments):
            raise BasketryError("dbt failed, so the warehouse is unchanged.")

    def commit(self, publish: bool = True) -> None:
        """Store the results. Without `publish`, the current run, the recipe and the warehouse are left alone."""
        staging, current = self._staging, self._current
        has_new_lists = "score" in self._progress.seconds
        # New rankers never join old lists: they wait for `score`.
        is_pending = bool(
            publish and current and current.is_published and not has_new_lists and not self._has_current_training()
        )
        self._metadata.write(seconds=(self._metadata.read("seconds") or {}) | self._progress.seconds)
        input_paths = [Path(file["path"]) for file in (self._metadata.read("load") or {}).get("files", ())]
        input_paths.append(staging.workspace / WAREHOUSE)
        run = None if self._training is None else self._finish_run(publish and not is_pending, input_paths)
        summary = guards.describe_publication(self.warehouse, run, self.recipe) if run and has_new_lists else []
        if run and not publish:
            self._history.add_run(run.directory)
            summary = [f"Stored run {run.run_id} without publishing it."]
        else:
            self._user_relations.record_ownership()
            if run and has_new_lists:
                summary += write_destination(self.warehouse, self.recipe, run, staging.workspace)
            self.warehouse.execute("checkpoint")
            self.close()
            staging.prepare_warehouse(input_paths)
            if run and not is_pending:
                self._history.switch_to(run, before_commit=self._commit_warehouse_and_recipe)
            else:
                self._commit_warehouse_and_recipe()
                if run:
                    self._history.add_pending_run(run.directory)
                    summary = ["The new rankers are saved, and `basketry score` publishes them with their lists."]
        for line in (*summary, *self._tracker.messages):
            self._progress.say(line)
        try:
            self._tracker.commit()
            prune_runs(self._history, self.recipe.history)
            remove_unused_tables(staging.workspace)
        except OSError as error:
            self._progress.say(f"The results are saved, but old runs could not be updated or pruned: {error}")

    def _finish_run(self, becomes_current: bool, input_paths: Sequence[Path]) -> Run:
        """`evaluate` and `report` make a revision of the current run, as does any stage while it has no lists."""
        current, has_new_lists = self._current, "score" in self._progress.seconds
        sequence = max((run.sequence for run in self._history.list_runs()), default=0) + 1
        record = {
            "format_version": FORMAT_VERSION,
            "run_id": format_run_id(sequence, _get_timestamp()),
            "is_published": has_new_lists,
            "finished_at": _get_timestamp(),
            **(self._training or {}),
            "inputs": self._metadata.read("load"),
            "input_counts": self._metadata.read("input_counts"),
            "recipe": self.recipe.dump_settings(),
            **self.engine.describe_run(),
            **self._tracker.record,
            "versions": {"python": python_version()} | {name: version(name) for name in _LIBRARIES},
        }
        recipe_text = render_recipe(self._recipe_snapshot, self._saved_recipe, self.recipe)
        if becomes_current and current and not (current.is_published and has_new_lists):
            if current.is_published:
                record, recipe_text = dict(current.record), (current.directory / RECIPE).read_text(encoding="utf-8")
                self._carry_published_files(current)
            record |= {"run_id": current.run_id, "revision": current.record.get("revision", 0) + 1}
        if has_new_lists:
            self._metadata.write(run_id=record["run_id"])
        if "leaderboard" in self.warehouse.list_tables():
            record["leaderboard"] = self.warehouse.fetch_records("from leaderboard where is_published order by all")
        record["seconds"] = self._metadata.read("seconds")
        return self._staging.finish_run(record, recipe_text, input_paths)

    def _carry_published_files(self, current: Run) -> None:
        if "report" not in self._progress.seconds:
            self._staging.link_run_files(current, PUBLISHED, SERVING, without=[PUBLISHED_RECORD])
        for name in (*OUTCOME_FILES, BASELINE_LISTS, FEATURE_PROFILE):
            if (current.directory / name).exists():
                link_file(current.directory / name, self._staging.run_directory / name)

    def _commit_warehouse_and_recipe(self) -> None:
        self._staging.commit_warehouse()
        try:
            if self._recipe_path.exists() and read_recipe(self._recipe_path) != self._saved_recipe:
                self._progress.say(f"{self._recipe_path} was edited during the run. The next run applies the edit.")
            if self.recipe != self._saved_recipe:
                text = render_recipe(self._recipe_path, self._saved_recipe, self.recipe)
                write_text_atomically(self._recipe_path, text)
        except UsageError as error:
            self._progress.say(f"The recipe was edited during the run, and is left as it is. {error}")

    def _needs_retraining(self) -> bool:
        """The migration of rankers whose features are gone."""
        source = self._pending or self._current
        if self._training is not None or source is None or not needs_retraining(source.directory / RANKERS):
            return False
        self._progress.say("The saved rankers are from an earlier release, with other features, so they are retrained.")
        return True

    def _stage_saved_rankers(self) -> None:
        """Link in the rankers of the last `train`, or else those of the current run."""
        if self._training is not None:
            return
        source = self._pending or self._current
        if source is None:
            raise RankerMismatchError(
                f"{self._staging.workspace} holds no trained rankers. Run `basketry run` or `basketry train` first."
            )
        self._training = {name: source.record.get(name) for name in ("training_id", "trained_at")}
        if self._metadata.read("training_id") not in (None, self._training["training_id"]):
            raise RankerMismatchError(
                f"The warehouse holds the backtest of other rankers than those of the run {source.run_id}. "
                "Run `basketry build` first, or `basketry refresh`."
            )
        self._staging.link_run_files(source, RANKERS)

    def _has_current_training(self) -> bool:
        training_id = (self._training or {}).get("training_id")
        return self._current is not None and self._current.record.get("training_id") == training_id

    @contextmanager
    def _run_stage(self, name: str) -> Iterator[None]:
        with self._progress.time_stage(name):
            yield
            self._user_relations.check_unchanged()

    def _check_settings(self, *stages: str) -> None:
        for stage in stages:
            guards.check_stage_settings(self.recipe, stage, self._metadata.read(f"{stage}_settings"))

    def _check_input_drop(self) -> None:
        if not self._metadata.read("accept_input_drop"):
            guards.check_input_drop(self.warehouse, self._metadata.read("input_counts"), self.recipe, self._current)

    def _check_rules(self) -> None:
        check_campaign_inputs(self.warehouse, self.recipe)
        if templates := self.recipe.rules.reason_templates:
            defaults = self.warehouse.fetch_rows(self.engine.project.graph.nodes["reason_templates"].sql)
            check_reason_templates(templates, defaults)
        for message in guards.check_blocked_entries(self.warehouse, self.recipe):
            self._progress.say(message)


def get_engine_class(recipe: Recipe) -> type[Engine]:
    if recipe.engine != "spark":
        return Engine
    from basketry.spark.engine import SparkEngine

    return SparkEngine


def _get_timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@contextmanager
def open_pipeline(workspace: Path, progress: Progress, load_options: LoadOptions | None = None) -> Iterator[Pipeline]:
    with open_transaction(workspace) as staging, closing(Pipeline(staging, progress, load_options)) as pipeline:
        yield pipeline
