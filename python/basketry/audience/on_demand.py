"""An audience from a finished workspace. The warehouse is only read: the models are built in memory beside it."""

import shutil
import tempfile
import unicodedata
from collections.abc import Sequence
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path

import pandas as pd

from basketry.audience.builder import DIRECTORY, find_products, train_model, write_audiences
from basketry.build.compiler import load_graph
from basketry.build.project import Project
from basketry.errors import RankerMismatchError, UsageError
from basketry.progress import Progress
from basketry.publish.layout import PRIVATE, WAREHOUSE
from basketry.publish.reader import WorkspaceReader
from basketry.publish.run import Run
from basketry.resources import THREAD_COUNT
from basketry.training.model import Model
from basketry.warehouse import INTERNAL_SCHEMA, Warehouse, quote_list, quote_literal

_MAX_SIZE = 2**31 - 1


def compute_audiences(
    reader: WorkspaceReader, product_ids: Sequence[str], size: int | None, progress: Progress
) -> pd.DataFrame:
    """The rows of `audiences` for these products."""
    product_ids = [unicodedata.normalize("NFC", product_id).strip() for product_id in product_ids]
    size = reader.read_recipe().audience_size if size is None else size
    if not product_ids or size < 1:
        raise UsageError(f"An audience needs at least one product, and a size of at least 1, not {size}.")
    run = reader.get_published_run()
    if run.tasks == ["forecast"]:
        raise UsageError("An audience needs a run with lists. Add a task such as --task next_period.")
    with closing(reader.connect(attach=False)) as database, closing(_attach_overlay(database, reader)) as warehouse:
        project = _create_project(warehouse, reader)
        if not warehouse.fetch_scalar("select is_dated from settings"):
            raise UsageError("An audience needs dates, and the events have none.")
        product_keys, problems = find_products(warehouse, product_ids)
        if not product_keys:
            raise UsageError(problems[0])
        for message in problems:
            progress.say(message)
        model = _load_or_train_model(project, run, progress)
        write_audiences(project, model, product_keys, min(size, _MAX_SIZE))
        progress.say(f"Each probability is that of a first purchase within {model.context['window_days']} days.")
        for row in model.context["metrics"]:
            progress.say(
                f"Backtest, {row['kind']} products: the top tenth of an audience made {row['recall']:.0%} of "
                f"{row['buyers']:,} first purchases, and the most active tenth of users {row['baseline_recall']:.0%}."
            )
        return warehouse.fetch_frame("from audiences order by product_id, rank")


def _attach_overlay(database: Warehouse, reader: WorkspaceReader) -> Warehouse:
    """The compiled SQL names the catalog `warehouse`, so an empty one in memory takes that name."""
    if not (reader.directory / WAREHOUSE).exists():
        raise UsageError(f"{reader.directory} has no warehouse. `basketry refresh` rebuilds it.")
    database.execute(f"attach {quote_literal(reader.directory / WAREHOUSE)} as stored (read_only)")
    database.execute(f"attach ':memory:' as warehouse; use warehouse; create schema {INTERNAL_SCHEMA}")
    return database.open_cursor()


def _create_project(warehouse: Warehouse, reader: WorkspaceReader) -> Project:
    """Link the stored tables that the audience reads, and create the views between them."""
    project = Project(warehouse, reader.directory / WAREHOUSE, reader.directory, Progress(quiet=True))
    graph = project.graph = load_graph()
    sql = "select table_schema, table_name from information_schema.tables where table_catalog = 'stored'"
    stored = set(warehouse.fetch_rows(sql))
    if not all((graph.nodes[name].schema, name) in stored for name in ("purchases", "audience_requests")):
        raise UsageError("The warehouse lacks the tables that an audience reads. Run `basketry refresh` first.")
    own = graph.select_under(DIRECTORY)
    required, missing, statements = own | {"ineligible_products", "events"}, set(), []
    for node in (graph.nodes[name] for name in reversed(graph.topological_order) if name in required):
        source = f"from stored.{node.schema}.{node.name}"
        if node.name in ("audience_requests", "audience_scores", "recipe"):
            statements.append(f"create table {node.relation} as {source} where {node.name == 'recipe'}")
        elif node.name not in own and node.kind != "view" and (node.schema, node.name) in stored:
            statements.append(f"create view {node.relation} as {source}")
        else:
            missing.add(node.name)
            required.update(node.parents)
    # An opt-out holds at once, without a new run.
    opted_out = quote_list(reader.read_recipe().opted_out_users)
    warehouse.execute("; ".join([*statements, f"insert into recipe select 'opted_out_users', unnest({opted_out})"]))
    project.run(missing - own)
    return project


def _load_or_train_model(project: Project, run: Run, progress: Progress) -> Model:
    """The model is cached for as long as the rankers' training and the SQL are the same. It holds no user's data."""
    graph = project.graph
    sql = [graph.nodes[name].sql for name in sorted(graph.select_upstream(["audience_features"]))]
    cache_directory = project.workspace / PRIVATE / "audience"
    directory = cache_directory / sha256(repr((run.record.get("training_id"), sql)).encode()).hexdigest()[:16]
    with suppress(RankerMismatchError):
        return Model.load(directory, THREAD_COUNT)
    progress.say("Training the audience model. Later calls reuse it until the next `basketry run`.")
    model = train_model(project)
    # In a read-only workspace, each call trains.
    with suppress(OSError):
        shutil.rmtree(cache_directory, ignore_errors=True)
        cache_directory.mkdir()
        temporary = Path(tempfile.mkdtemp(dir=cache_directory))
        model.save(temporary)
        temporary.rename(directory)
    return model
