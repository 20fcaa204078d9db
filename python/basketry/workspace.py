"""The Python API. The command line is a thin layer over it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from basketry.arguments import Source, StrPath, Tasks, collect_load_options, normalize_user_ids, resolve_path
from basketry.build.empty_tables import describe_empty_tables
from basketry.database import is_database_url
from basketry.errors import UsageError
from basketry.failures import convert_errors
from basketry.identifiers import normalise_user_id
from basketry.progress import Progress
from basketry.publish.layout import FORECASTS, LISTS, REPORT, WAREHOUSE
from basketry.publish.reader import EXPORT_NAMES, LEADERBOARD_ORDER, RUN_COLUMNS, RUN_METRIC_COLUMNS, WorkspaceReader
from basketry.recipe import Engine, Task
from basketry.serve.current import CurrentHandler, MissingArraysError
from basketry.serve.request import create_request
from basketry.warehouse import Warehouse, format_parquet_scan

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from basketry.pipeline import LoadOptions, Pipeline
    from basketry.serve.handler import RequestHandler
    from basketry.training.candidate_frames import CandidateFrames

# A product; or a product and its event type; or those and a time.
type SessionStep = str | tuple[str, str] | tuple[str, str, datetime]


class Workspace:
    """A directory with one shop's recipe, warehouse and runs. A command either finishes or changes no result."""

    def __init__(self, directory: StrPath = "workspace", quiet: bool = False) -> None:
        self.directory = resolve_path(directory)
        self.reader = WorkspaceReader(self.directory)
        self._quiet = quiet
        self._current_handler = CurrentHandler(self.directory)
        # The build that `get_candidates` last read.
        self._candidates_build_id: str | None = None

    def run(
        self,
        *inputs: Source,
        sql: str | None = None,
        task: Tasks = None,
        engine: Engine | None = None,
        products: Source | None = None,
        users: Source | None = None,
        live: Source | None = None,
        promotions: Source | None = None,
        as_of: date | str | None = None,
        train: bool = True,
        publish: bool = True,
        accept_input_drop: bool = False,
    ) -> pd.DataFrame:
        """Run every stage, and return the leaderboard.

        With `train=False` the saved rankers score the new data. With `publish=False` the run is trained, evaluated
        and stored, and the current run, the recipe and the warehouse are untouched.
        """
        if not train and not publish:
            raise UsageError("train=False with publish=False would produce nothing.")
        options = collect_load_options(
            inputs, sql, task, engine, as_of, products=products, users=users, live=live, promotions=promotions
        )
        with self._open_pipeline(options, publish) as pipeline:
            pipeline.run_all_stages(train, publish, accept_input_drop)
            return pipeline.warehouse.fetch_frame(f"from leaderboard {LEADERBOARD_ORDER}")

    def load(
        self,
        *inputs: Source,
        sql: str | None = None,
        task: Tasks = None,
        engine: Engine | None = None,
        products: Source | None = None,
        users: Source | None = None,
        live: Source | None = None,
        promotions: Source | None = None,
        as_of: date | str | None = None,
        accept_input_drop: bool = False,
    ) -> pd.DataFrame:
        """Read the inputs into a new warehouse, and return the counts of rows read, kept and left out."""
        options = collect_load_options(
            inputs, sql, task, engine, as_of, products=products, users=users, live=live, promotions=promotions
        )
        with self._open_pipeline(options) as pipeline:
            pipeline.load(accept_input_drop)
            return pipeline.warehouse.fetch_frame("select * from load_counts")

    def build(self) -> None:
        """Build the features and candidates."""
        with self._open_pipeline() as pipeline:
            pipeline.build()

    def train(self) -> pd.DataFrame:
        """Train, backtest and save the rankers, and return the leaderboard. `score` publishes them."""
        with self._open_pipeline() as pipeline:
            pipeline.train()
        return self.leaderboard()

    def evaluate(self, ablation: bool = False) -> pd.DataFrame:
        """Add intervals, breakdowns and optionally an ablation by feature group, and return the leaderboard."""
        with self._open_pipeline() as pipeline:
            pipeline.evaluate(ablation)
        return self.leaderboard()

    def score(self, accept_input_drop: bool = False) -> Path:
        """Publish a run with the saved rankers' lists, and return the path of the lists."""
        with self._open_pipeline() as pipeline:
            pipeline.score(accept_input_drop)
        return self.directory / LISTS

    def report(self) -> Path:
        with self._open_pipeline() as pipeline:
            pipeline.report()
        return self.directory / REPORT

    def dbt(self, *arguments: str) -> None:
        """Run any dbt command on this workspace."""
        with self._open_pipeline() as pipeline:
            pipeline.dbt(arguments)

    @overload
    def get_candidates(
        self, fold: str, task: Task | None = None, list_name: str | None = None, stream: Literal[False] = False
    ) -> pd.DataFrame: ...

    @overload
    def get_candidates(
        self, fold: str, task: Task | None = None, list_name: str | None = None, *, stream: Literal[True]
    ) -> pa.RecordBatchReader: ...

    def get_candidates(
        self, fold: str, task: Task | None = None, list_name: str | None = None, stream: bool = False
    ) -> pd.DataFrame | pa.RecordBatchReader:
        """One fold's candidates: query_id, user_id, product_id, label, then the rankers' features.

        `task` and `list_name` default to the first. With `stream`, the result is a reader of Arrow batches.
        """
        import pyarrow as pa

        def generate_batches(reader: pa.RecordBatchReader, connection: ExitStack) -> Iterator[pa.RecordBatch]:
            with connection:
                yield from reader

        with ExitStack() as resources:
            frames = resources.enter_context(self._open_candidate_frames())
            task = task or next(iter(self.reader.read_recipe().tasks), None)
            self._candidates_build_id = frames.build_id
            if not stream:
                return frames.read_frame(fold, task, list_name)
            reader = frames.stream_batches(fold, task, list_name)
            return pa.RecordBatchReader.from_batches(reader.schema, generate_batches(reader, resources.pop_all()))

    def add_scores(self, name: str, frame: pd.DataFrame | pa.Table, list_name: str | None = None) -> None:
        """Store your own scores of whole folds, by query_id and product_id, for `evaluate` to compare.

        Without `list_name`, they rank each list whose candidates are exactly the rows of `frame`.
        """
        from basketry.training.custom_scores import add_scores

        with self._open_candidate_frames() as frames:
            if self._candidates_build_id not in (None, frames.build_id):
                raise UsageError(
                    "The candidates are from an earlier build, whose query ids no longer apply. Call get_candidates "
                    "again, and score that frame."
                )
            for message in add_scores(frames, self.directory, name, frame, list_name):
                Progress(self._quiet).say(message)

    def remove_scores(self, name: str) -> None:
        """Remove what `add_scores` stored under `name`. The next `evaluate` drops it from the comparisons."""
        from basketry.training.custom_scores import remove_scores

        with self._open_candidate_frames() as frames:
            remove_scores(frames, self.directory, name)

    def list_runs(self) -> pd.DataFrame:
        """One row for each run, newest first."""
        import pandas as pd

        with convert_errors(self.directory):
            return pd.DataFrame(self.reader.describe_runs(), columns=[*RUN_COLUMNS, *RUN_METRIC_COLUMNS])

    def get_outcomes(self) -> pd.DataFrame:
        """Every run's published lists, scored against the orders of its period, once that has ended."""
        from basketry.outcomes.tables import format_outcomes_query

        with self.open_warehouse(attach=False) as connection:
            self.reader.get_published_run()
            return connection.fetch_frame(format_outcomes_query(self.reader.history.list_runs()))

    def get_experiment_results(self) -> pd.DataFrame:
        """Treated against control users in the latest experiment, with a row for each metric."""
        import pandas as pd

        from basketry.outcomes.tables import find_experiment_results

        with convert_errors(self.directory):
            return pd.DataFrame(find_experiment_results(self.reader.history.list_runs()))

    def compare_runs(self, run_id: str | None = None) -> pd.DataFrame:
        """The backtest of a run, by default the newest, minus the current run's, with paired 95% intervals."""
        import pandas as pd

        from basketry.outcomes.comparison import compare_runs

        with self.open_warehouse(attach=False) as connection:
            return pd.DataFrame(compare_runs(connection, self.reader.history, run_id))

    def rollback(self, run_id: str | None = None) -> str:
        """Make a retained run current, by default the one before the current run, and return its id."""
        from basketry.publish.rollback import roll_back

        with convert_errors(self.directory):
            return roll_back(self.reader, run_id).run_id

    def erase_users(self, *user_ids: str | Sequence[str]) -> int:
        """Remove users from every run, the warehouse and later loads, and return the count of runs' rows removed."""
        from basketry import engine
        from basketry.publish import erasure
        from basketry.publish.database import write_destination
        from basketry.publish.staging import open_transaction
        from basketry.spark.warehouse import remove_unused_tables

        erased = normalize_user_ids(user_ids)
        if not (self.directory / WAREHOUSE).exists():
            self.reader.get_published_run()
        with convert_errors(self.directory, "Run `basketry erase` again."), ExitStack() as resources:
            staging = resources.enter_context(open_transaction(self.directory))
            connection = resources.enter_context(closing(self.reader.connect(attach=False)))
            erasure.suppress_users(self.directory, erased)
            row_count = erasure.erase_from_runs(connection, staging.history, erased, engine.erase_from_serving)
            erasure.erase_from_export(connection, self.directory / EXPORT_NAMES["csv"], erased)
            recipe = self.reader.read_recipe()
            erasure.erase_from_warehouse(staging, recipe, lambda: engine.list_project_relations(self.directory))
            remove_unused_tables(self.directory)
            if run := staging.history.get_current_run():
                write_destination(connection, recipe, run, self.directory)
            return row_count

    def leaderboard(self) -> pd.DataFrame:
        with convert_errors(self.directory), self.reader.open_leaderboard() as (warehouse, sql):
            return warehouse.fetch_frame(sql)

    def query(self, sql: str) -> pd.DataFrame:
        """Run read-only SQL on the warehouse."""
        with self.open_warehouse() as warehouse:
            frame = warehouse.fetch_frame(sql)
            for message in describe_empty_tables(warehouse, sql) if frame.empty else ():
                Progress(self._quiet).say(message)
            return frame

    def get_published_lists(self, *user_ids: str | Sequence[str], task: Task | None = None) -> pd.DataFrame:
        """The current run's published rows for these users, of `task` or else the first task."""
        with self.open_warehouse(attach=False) as connection:
            run, requested = self.reader.get_published_run(), normalize_user_ids(user_ids)
            return connection.fetch_frame(self.reader.format_lists_query(connection, run, requested, task))

    def get_forecasts(self) -> pd.DataFrame:
        """The current run's `user_forecasts`."""
        with self.open_warehouse(attach=False) as connection:
            path = self.reader.get_published_run().directory / FORECASTS
            if not path.exists():
                raise UsageError("The current run has no forecasts. Run `basketry run` with --task forecast.")
            return connection.fetch_frame(f"from {format_parquet_scan(path)}")

    def get_audience(self, *product_ids: str | Sequence[str], size: int | None = None) -> pd.DataFrame:
        """For each product, the `size` users most likely to buy it for the first time (default: audience_size)."""
        from basketry.audience.on_demand import compute_audiences

        groups = ([item] if isinstance(item, str | int) else item for item in product_ids)
        requested = [str(product_id) for group in groups for product_id in group]
        with convert_errors(self.directory):
            return compute_audiences(self.reader, requested, size, Progress(self._quiet))

    def recommend(
        self,
        user_id: str | None = None,
        cart: Sequence[str] = (),
        session: Sequence[SessionStep] = (),
        at: datetime | None = None,
        task: Task | None = None,
        *,
        list_name: str | None = None,
        size: int | None = None,
        exclude: Sequence[str] = (),
        categories: Sequence[str] = (),
        candidates: Sequence[str] | None = None,
        exclude_session: bool = False,
    ) -> pd.DataFrame:
        """Every list of a task, or `list_name` alone, for a user, a cart or a session so far.

        An unknown user gets a fallback. `at` is when the cart was opened; it defaults to the as-of day.
        """
        from basketry.serve.frames import create_lists_frame

        filters = {"size": size, "exclude": exclude, "categories": categories, "candidates": candidates}
        request = create_request(
            user_id,
            session,
            cart=cart,
            at=at,
            task=task,
            list_name=list_name,
            exclude_session=exclude_session,
            **filters,
        )
        # A run of format version 1 has no arrays, and its published lists answer without a migration.
        if request.is_plain and not self._current_handler.is_ready():
            published = self.get_published_lists(str(user_id), task=task)
            if len(published) and published[["order_id", "session_id"]].isna().all(axis=None):
                return published
        with convert_errors(self.directory):
            lists = self.get_request_handler().get_lists(request)
        return create_lists_frame(request.user_id and normalise_user_id(request.user_id), lists)

    def explain(
        self,
        user_id: str | None = None,
        cart: Sequence[str] = (),
        session: Sequence[SessionStep] = (),
        at: datetime | None = None,
        list_name: str | None = None,
        **parameters: Any,
    ) -> pd.DataFrame:
        """One list, with a row for each product and feature: its value and its contribution to the published score.

        A product's contributions sum to `score` minus `baseline`. `parameters` are the others of `recommend`.
        """
        from basketry.serve.frames import create_explanation_frame

        request = create_request(user_id, session, cart=cart, at=at, list_name=list_name, **parameters)
        with convert_errors(self.directory):
            return create_explanation_frame(self.get_request_handler().explain_list(request))

    def serve(self, host: str = "127.0.0.1", port: int = 8000, workers: int = 1, access_log: bool = True) -> None:
        """Answer requests over HTTP until SIGTERM or SIGINT."""
        from basketry.serve.server import run_server

        self.get_request_handler()
        run_server(self.directory, host, port, workers, access_log)

    def get_request_handler(self) -> RequestHandler:
        """The current run's handler. A run from an earlier release is first replaced by one that has arrays."""
        try:
            return self._current_handler.get_handler()
        except MissingArraysError as error:
            Progress(False).say(f"{error} Training and publishing a new run from its recipe, once.")
        try:
            with self._open_pipeline() as pipeline:
                pipeline.build()
                pipeline.score()
                pipeline.report()
        except UsageError:
            # The warehouse is missing, or was loaded with other settings.
            self.run(train=False)
        return self._current_handler.get_handler()

    def export(
        self, format: Literal["csv", "kaggle"] = "csv", to: StrPath | None = None, table: str | None = None
    ) -> Path:
        """Write the current lists as CSV, as Parquet if `to` ends in .parquet, or as a competition's submission.

        If `to` is a database URL, replace the rows of `table` there, and return the path of the lists written.
        """
        if is_database_url(to) != (table is not None) or (table is not None and format != "csv"):
            raise UsageError("--to URL and --table NAME are given together, and without --format kaggle.")
        if table is not None:
            from basketry.publish.database import write_lists

            with self.open_warehouse(attach=False) as warehouse:
                write_lists(warehouse, self.reader.get_published_run().directory / LISTS, str(to), table)
            return self.directory / LISTS
        with convert_errors(self.directory):
            return self.reader.export(format, None if to is None else resolve_path(to))

    @contextmanager
    def open_warehouse(self, attach: bool = True) -> Iterator[Warehouse]:
        """A read-only connection. Without `attach` it has no tables, and serves to read published files."""
        with convert_errors(self.directory), closing(self.reader.connect(attach)) as warehouse:
            yield warehouse

    @contextmanager
    def _open_candidate_frames(self) -> Iterator[CandidateFrames]:
        from basketry.training.candidate_frames import CandidateFrames

        with self.open_warehouse() as warehouse:
            yield CandidateFrames(warehouse)

    @contextmanager
    def _open_pipeline(self, options: LoadOptions | None = None, publish: bool = True) -> Iterator[Pipeline]:
        """A pipeline that commits if the block succeeds. With `options` it is ready to load."""
        from basketry.pipeline import open_pipeline

        if options is None and not (self.directory / WAREHOUSE).exists():
            self.reader.connect()
        with convert_errors(self.directory), open_pipeline(self.directory, Progress(self._quiet), options) as pipeline:
            yield pipeline
            pipeline.commit(publish)
