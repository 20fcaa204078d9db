"""Temporary PostgreSQL and MariaDB servers on loopback, for the tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from signal import SIGINT, SIGKILL, Signals
from typing import Any
from urllib.parse import quote

from basketry.database import open_database
from basketry.errors import BasketryError

# It has the characters that a URL must escape.
PASSWORD = "p@ss/w0rd#:x"
_STARTUP_TIMEOUT_SECONDS = 120
# Where .ci/install-databases unpacks the servers for an account that is not root.
_UNPACKED = Path(__file__).parents[2] / ".tools" / "databases"


@contextmanager
def start_postgresql() -> Iterator[str]:
    """Yield the URL of an empty database."""
    with _create_directory() as directory:
        (directory / "password").write_text(PASSWORD)
        options = ["--username=shop", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync"]
        _run_command([_find_program("initdb"), *options, f"--pwfile={directory}/password", f"{directory}/data"])
        port = _find_free_port()
        command = [_find_program("postgres"), "-D", f"{directory}/data", "-h", "127.0.0.1", "-p", port, "-k", ""]
        url = f"postgresql://shop:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/postgres"
        with _run_server(command, url, directory, SIGINT):
            yield url


@contextmanager
def start_mariadb() -> Iterator[str]:
    """Yield the URL of an empty database."""
    with _create_directory() as directory:
        server, port = _find_program("mariadbd"), _find_free_port()
        base = f"--basedir={Path(server).parents[1]}"
        options = ["--no-defaults", base, f"--datadir={directory}/data", "--innodb-log-file-size=16M"]
        _run_command([_find_program("mariadb-install-db"), *options, "--skip-test-db", "--force"])
        (directory / "init.sql").write_text(
            f"create database shop;\ngrant all on *.* to shop@'127.0.0.1' identified by '{PASSWORD}';\n"
        )
        options += [f"--init-file={directory}/init.sql", f"--socket={directory}/socket", f"--pid-file={directory}/pid"]
        url = f"mysql://shop:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/shop"
        command = [server, *options, "--bind-address=127.0.0.1", f"--port={port}", "--skip-name-resolve"]
        with _run_server(command, url, directory, SIGKILL):
            yield url


def execute_statements(url: str, *statements: str) -> list[Any]:
    """Commit the statements, and return the rows of the last if it is a SELECT."""
    with open_database(url, BasketryError, is_read_only=False) as (_, connection):
        cursor = connection.cursor()
        for statement in statements:
            cursor.execute(statement)
        rows = list(cursor.fetchall()) if statements[-1].startswith("select") else []
        cursor.close()
        connection.commit()
        return rows


def _find_program(name: str) -> str:
    roots = (Path("/"), _UNPACKED)
    directories = [
        path for root in roots for pattern in ("usr/lib/postgresql/*/bin", "usr/*bin") for path in root.glob(pattern)
    ]
    if program := shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, directories)])):
        return program
    raise RuntimeError(f"{name} is not installed. Run `make databases`.")


def _find_free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


def _get_process_options() -> dict[str, Any]:
    """Neither server runs as root."""
    libraries = os.pathsep.join(map(str, [*_UNPACKED.glob("usr/lib/*-linux-*"), *_UNPACKED.glob("lib/*-linux-*")]))
    environment = os.environ | ({"LD_LIBRARY_PATH": libraries} if libraries else {})
    return {
        "user": "nobody" if os.geteuid() == 0 else None,
        "env": environment,
        "cwd": "/",
        "stderr": subprocess.STDOUT,
    }


@contextmanager
def _create_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="basketry-database-", ignore_cleanup_errors=True) as directory:
        if os.geteuid() == 0:
            shutil.chown(directory, "nobody")
        yield Path(directory)


def _run_command(command: Sequence[str]) -> None:
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False, **_get_process_options())
    if result.returncode:
        raise RuntimeError(f"{command[0]} exited with {result.returncode}:\n{result.stdout}")


@contextmanager
def _run_server(command: Sequence[str], url: str, directory: Path, stop_signal: Signals) -> Iterator[None]:
    deadline = time.monotonic() + _STARTUP_TIMEOUT_SECONDS
    with (
        (directory / "log").open("w") as log,
        subprocess.Popen(command, stdout=log, **_get_process_options()) as server,
    ):
        try:
            while not _is_ready(url):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start:\n{(directory / 'log').read_text()}")
                time.sleep(0.1)
            yield
        finally:
            server.send_signal(stop_signal)


def _is_ready(url: str) -> bool:
    try:
        return bool(execute_statements(url, "select 1"))
    except BasketryError:
        return False
