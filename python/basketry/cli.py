"""The command line."""

import argparse
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn

from basketry.database import redact_url
from basketry.errors import BasketryError, InputError
from basketry.progress import escape_control_characters

_TASKS = ("next_period", "next_basket", "cart", "session", "forecast")
_COMMANDS = {
    "run": "load, build, train, evaluate, score and report",
    "refresh": "load new data and publish lists with the saved rankers, without training",
    "load": "read the input files into the warehouse",
    "build": "build the features and candidates",
    "train": "train, backtest and save the rankers",
    "evaluate": "add intervals and breakdowns to the backtest",
    "score": "make the live lists and publish them",
    "report": "publish report.html",
    "recommend": "show one list, with names and reasons",
    "audience": "show the users most likely to buy a product for the first time",
    "serve": "answer requests for lists over HTTP",
    "export": "write the lists as CSV, Parquet, a database table or a Kaggle submission",
    "runs": "list the runs, newest first",
    "outcomes": "score the published lists against later orders",
    "experiment": "compare the treated users with the control group",
    "rollback": "make an earlier run current again",
    "erase": "remove users from every run, the warehouse and later loads",
    "query": "run read-only SQL on the warehouse",
    "sample-size": "how many users an A/B test needs",
    "dbt": "run dbt itself on a workspace",
}


def _split_ids(text: str) -> list[str]:
    import csv

    return [part.strip() for part in next(csv.reader([text]), []) if part.strip()]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(escape_control_characters(message))


def _build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="basketry", description="Recommendations from a shop's order history.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    sub = {
        name: commands.add_parser(name, help=text, description=text, allow_abbrev=False, add_help=name != "dbt")
        for name, text in _COMMANDS.items()
    }
    for name in ("run", "refresh", "load"):
        add = sub[name].add_argument
        add(
            "inputs",
            nargs="*",
            metavar="INPUT",
            help="files, a directory, a zip or a database URL (default: the recipe's)",
        )
        add(
            "--sql", metavar="QUERY", help="a query on the database, or on the files, each a table named after its stem"
        )
        add(
            "--task",
            choices=_TASKS,
            action="append",
            help="repeatable (default: chosen by the data)",
        )
        add("--engine", choices=("duckdb", "spark"), help="default: the recipe's, or else duckdb")
        add("--products", metavar="FILE", help="names, categories and other attributes")
        add("--users", metavar="FILE", help="ages and other attributes")
        add("--live", metavar="FILE", help="the open carts, or the sessions so far")
        add("--promotions", metavar="FILE", help="planned promotions, with their products and dates")
        add("--as-of", metavar="DATE", help="ignore events from this day on (default: the day after the last)")
    for name in ("run", "refresh", "load", "score"):
        help_text = "publish although the input is much smaller than the current run's"
        sub[name].add_argument("--accept-input-drop", action="store_true", help=help_text)
    sub["run"].add_argument("--no-publish", action="store_true", help="train and evaluate; keep the current run")
    sub["rollback"].add_argument("run_id", nargs="?", metavar="RUN_ID", help="default: the run before the current one")
    sub["erase"].add_argument("user_ids", nargs="+", metavar="USER")
    sub["evaluate"].add_argument("--ablation", action="store_true", help="retrain without each group of features")
    add = sub["recommend"].add_argument
    add("user_ids", nargs="*", metavar="USER", help="an unknown user gets a fallback")
    add("--task", choices=_TASKS, help="default: the run's first task")
    add("--size", type=int, metavar="N", help="at most this many products for each user")
    add("--cart", type=_split_ids, metavar="P,P", help="the products in an open cart")
    add("--clicks", dest="session", type=_split_ids, metavar="P,P", help="the products clicked so far in a session")
    add("--at", metavar="TIME", help="when the cart was opened (default: the as-of day)")
    add("--exclude", type=_split_ids, metavar="P,P", help="leave out these products")
    add("--exclude-session", action="store_true", default=None, help="leave out the session's own products")
    add("--categories", type=_split_ids, metavar="C,C", help="only products of these categories or departments")
    add("--candidates", type=_split_ids, metavar="P,P", help="rank only these products")
    add("--list", dest="list_name", metavar="NAME", help="which list (default: top, or for sessions click)")
    add("--explain", action="store_true", help="show the features that moved each score most")
    add = sub["audience"].add_argument
    add("product_ids", nargs="+", metavar="PRODUCT", help="a product of the events or the products file")
    add("--size", type=int, metavar="N", help="users for each product (default: audience_size, which is 200)")
    add = sub["serve"].add_argument
    add("--host", default="127.0.0.1", help="default: %(default)s. Beyond loopback, set BASKETRY_TOKEN")
    add("--port", type=int, default=8000, help="default: %(default)s; 0 picks a free one")
    add("--workers", type=int, metavar="N", help="processes (default: one for each core, up to 4)")
    add("--no-access-log", action="store_true", help="log no line for each request")
    sub["export"].add_argument("--format", choices=("csv", "kaggle"), default="csv")
    sub["export"].add_argument(
        "--to", metavar="FILE|URL", help=".csv, .parquet or a database; default: in the workspace"
    )
    sub["export"].add_argument("--table", metavar="NAME", help="with a database URL: the table whose rows are replaced")
    sub["query"].add_argument("sql", metavar="SQL")
    for name in ("query", "recommend", "audience", "runs", "outcomes", "experiment"):
        sub[name].add_argument("--csv", action="store_true", help="print every row as CSV")
    add = sub["sample-size"].add_argument
    add("base_rate", type=float, help="the rate today, such as 0.05")
    add("effect", type=float, help="the relative change to detect, such as 0.1 for a tenth")
    add("--power", type=float, default=0.8)
    add("--alpha", type=float, default=0.05)
    for name in sub.keys() - {"sample-size"}:
        sub[name].add_argument("--out", default="workspace", metavar="DIR", help="the workspace (default: workspace)")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    parser = _build_parser()
    options, dbt_arguments = parser.parse_known_args(arguments)
    if dbt_arguments and options.command != "dbt":
        parser.error(f"unrecognised arguments: {' '.join(map(redact_url, dbt_arguments))}")
    try:
        with _restore_keyboard_interrupt():
            _dispatch_command(options, dbt_arguments)
    except BasketryError as error:
        # The loader escapes users' text itself, and lists a file's columns on several lines.
        _print_error(str(error), keep="\n" if isinstance(error, InputError) else "")
        return error.exit_code
    except KeyboardInterrupt:
        _print_error("interrupted. No run was partly published.")
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has exited. That is not a failure.
        pass
    finally:
        _flush_streams()
    return 0


def _dispatch_command(options: argparse.Namespace, dbt_arguments: Sequence[str]) -> None:
    """Each branch imports only what it needs: DuckDB and pandas would double the time of a request."""
    if options.command in ("recommend", "serve"):
        from basketry.request_commands import print_recommendations, serve_workspace

        (serve_workspace if options.command == "serve" else print_recommendations)(options)
    else:
        from basketry.commands import run_command

        run_command(options, dbt_arguments)


@contextmanager
def _restore_keyboard_interrupt() -> Iterator[None]:
    """DuckDB and dbt report SIGINT as errors of their own. After the signal, any error is a KeyboardInterrupt."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    received = threading.Event()

    def handle_signal(*_: object) -> None:
        received.set()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, handle_signal)
    try:
        yield
    except Exception:
        if received.is_set():
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _print_error(message: str, keep: str = "") -> None:
    with suppress(BrokenPipeError):
        print(f"basketry: {escape_control_characters(message, keep)}", file=sys.stderr)


def _flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except BrokenPipeError:
            # Otherwise the interpreter reports the closed pipe again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
