"""`recommend` and `serve`. A request imports neither DuckDB nor pandas, and a published list no ranker."""

import gc
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from basketry.errors import UsageError
from basketry.identifiers import normalise_user_id
from basketry.output import format_cell, print_notice, print_rows
from basketry.serve.current import CurrentHandler, MissingArraysError
from basketry.serve.request import Request, create_request

if TYPE_CHECKING:
    from basketry.serve.handler import Explanation, RequestHandler

_LIST_COLUMNS = ("rank", "product_id", "name", "probability", "reason")
_REQUEST_OPTIONS = ("cart", "session", "at", "exclude", "categories", "candidates", "exclude_session")
_MAX_SHOWN_FEATURES = 5

type Records = list[dict[str, Any]]


def serve_workspace(options: Namespace) -> None:
    from basketry.serve.server import run_server

    directory = Path(options.out).expanduser().absolute()
    if not CurrentHandler(directory).is_ready():
        _load_handler(directory)
    run_server(directory, options.host, options.port, options.workers, not options.no_access_log)


@contextmanager
def _suspend_garbage_collection() -> Iterator[None]:
    """Numba creates many long-lived objects, which each collection, and the one at exit, would traverse."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@_suspend_garbage_collection()
def print_recommendations(options: Namespace) -> None:
    if options.size is not None and options.size < 1:
        raise UsageError(f"--size is {options.size}, and must be at least 1.")
    user_ids = list(dict.fromkeys(map(normalise_user_id, options.user_ids)))
    parameters = {name: getattr(options, name) for name in _REQUEST_OPTIONS}

    def get_request(user_id: str | None) -> Request:
        return create_request(user_id, task=options.task, list_name=options.list_name, size=options.size, **parameters)

    @cache
    def get_handler() -> RequestHandler:
        return _load_handler(Path(options.out).expanduser().absolute())

    if options.explain:
        if len(user_ids) > 1 or options.csv:
            raise UsageError("--explain takes one USER, and no --csv.")
        _print_explanation(get_handler().explain_list(get_request(next(iter(user_ids), None))))
        return
    is_plain = user_ids and all(value is None for value in parameters.values())
    published = _read_published_lists(options, user_ids) if is_plain else {}
    selected: Records = []
    requested: Sequence[str | None] = user_ids or [None]
    for user_id in requested:
        if user_id in published:
            selected += published[user_id]
            continue
        products = get_handler().get_list(get_request(user_id)).products
        if user_id and not get_handler().is_known_user(user_id):
            print_notice(f'The user "{user_id}" is unknown to the current run, so this list is not personal.')
        selected += [{"user_id": user_id, "rank": rank} | row._asdict() for rank, row in enumerate(products, 1)]
    columns = ("user_id", *_LIST_COLUMNS) if options.csv or len(user_ids) > 1 else _LIST_COLUMNS
    print_rows(columns, ([row[column] for column in columns] for row in selected), options.csv)


def _load_handler(directory: Path) -> RequestHandler:
    try:
        return CurrentHandler(directory).get_handler()
    except MissingArraysError:
        from basketry.workspace import Workspace

        return Workspace(directory).get_request_handler()


def _read_published_lists(options: Namespace, user_ids: list[str]) -> dict[str | None, Records]:
    """The requested list of each user who has exactly one published query."""
    from basketry.workspace import Workspace

    workspace = Workspace(options.out)
    by_user: dict[str | None, Records] = {}
    with workspace.open_warehouse(attach=False) as connection:
        run = workspace.reader.get_published_run()
        sql = workspace.reader.format_lists_query(connection, run, user_ids, options.task)
        for row in connection.fetch_records(sql):
            by_user.setdefault(row["user_id"], []).append(row)
    has_arrays = CurrentHandler(workspace.directory).is_ready()
    if has_arrays and (options.size or 0) > run.settings["list_size"]:
        return {}
    lists = {}
    for user_id, rows in by_user.items():
        name = options.list_name or ("click" if any(row["list"] == "click" for row in rows) else "top")
        selected = [row for row in rows if row["list"] == name][: options.size]
        is_declared = not has_arrays and name in run.record.get("strategies", ())
        if (selected or is_declared) and len({(row["order_id"], row["session_id"]) for row in rows}) == 1:
            lists[user_id] = selected
    return lists


def _print_explanation(explanation: Explanation) -> None:
    for index, product in enumerate(explanation.products):
        print(f"{index + 1}. {format_cell(product.name)}: {format_cell(product.reason)}")
        for column in explanation.sort_features(index)[:_MAX_SHOWN_FEATURES]:
            feature, value = explanation.features[column], format_cell(explanation.values.item(index, column))
            print(f"     {explanation.contributions[index, column]:+.2f}  {format_cell(feature)} = {value or 'none'}")
