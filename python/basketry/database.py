"""URLs of and connections to PostgreSQL, MySQL and SQLite. No message from here contains a password."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from basketry.errors import BasketryError, UsageError

type Dialect = Literal["postgresql", "mysql", "sqlite"]

PASSWORD_VARIABLE = "${BASKETRY_DATABASE_PASSWORD}"
CONNECT_TIMEOUT_SECONDS = 10
_DIALECTS: dict[str, Dialect] = {
    "postgresql": "postgresql",
    "postgres": "postgresql",
    "mysql": "mysql",
    "mariadb": "mysql",
    "sqlite": "sqlite",
}
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SCHEME = re.compile(r"([a-zA-Z][\w+:]*)://")
# The first pattern is greedy, because an unescaped password may contain "@", "/" or "#".
_PASSWORDS = re.compile(r"(?s)^(?!sqlite)([\w+:]+://[^:/]*:)(.+)(?=@)|((?i:[?&]\w*(?:password|passwd|pwd)=))([^&]+)")
_MYSQL_OPTIONS = ("user", "password", "unix_socket", "ssl_ca", "ssl_cert", "ssl_key")


def is_database_url(source: object) -> bool:
    return isinstance(source, str) and bool(_SCHEME.match(source) or _VARIABLE.fullmatch(source))


def redact_url(url: str) -> str:
    """Replace each literal password with a reference to an environment variable."""

    def redact(match: re.Match[str]) -> str:
        return match[0] if _VARIABLE.fullmatch(match[2] or match[4]) else (match[1] or match[3]) + PASSWORD_VARIABLE

    return _PASSWORDS.sub(redact, url) if is_database_url(url) else url


def check_has_no_password(url: str) -> None:
    # Not a ValueError, which pydantic would report together with the value.
    if redact_url(url) != url:
        raise UsageError(
            f"basketry.yml: a URL contains a password, which each run would store. Write it as {redact_url(url)}, "
            "and set that environment variable."
        )


@contextmanager
def open_database(url: str, error_class: type[BasketryError], is_read_only: bool) -> Iterator[tuple[Dialect, Any]]:
    """Yield the dialect and a DB-API connection, which is rolled back unless the caller commits.

    An error of the driver, here or in the block, is raised as `error_class`.
    """
    label, expanded = redact_url(url), _expand_url(url)
    scheme = _SCHEME.match(expanded)
    dialect = _DIALECTS.get(scheme[1].partition("+")[0].lower()) if scheme else None
    if dialect is None:
        raise UsageError(f"{label}: a database URL starts with postgresql://, mysql:// or sqlite:///.")
    connection = None
    try:
        connect = {"postgresql": _connect_postgresql, "mysql": _connect_mysql, "sqlite": _connect_sqlite}[dialect]
        connection = connect(f"{dialect}://{expanded.partition('://')[2]}", is_read_only)
        yield dialect, connection
    except ModuleNotFoundError as error:
        raise UsageError(f"{label}: needs {error.name}. Run `pip install 'basketry[databases]'`.") from None
    except Exception as error:
        # Arrow reports a failure in the middle of a stream as OSError or ValueError.
        is_driver_error = type(error).__module__.startswith(("adbc", "pymysql", "sqlite3", "pyarrow"))
        if not (is_driver_error or isinstance(error, OSError | ValueError)):
            raise
        message = str(error.args[-1] if dialect == "mysql" and error.args else error)
        for match in _PASSWORDS.finditer(expanded):
            password = match[2] or match[4]
            message = message.replace(password, "***").replace(unquote(password), "***")
        message = re.split(r"\n(?:LINE \d|Query was)", message)[0]
        raise error_class(f"{label}: {' '.join(message.split())[:400] or 'the connection was lost'}") from None
    finally:
        if connection is not None:
            with suppress(Exception):
                connection.close()


def _expand_url(url: str) -> str:
    def read_variable(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise UsageError(f"{redact_url(url)}: the environment variable {match[1]} is not set.")
        return os.environ[match[1]]

    def escape_password(match: re.Match[str]) -> str:
        password = match[2] or match[4]
        variable = _VARIABLE.fullmatch(password)
        return (match[1] or match[3]) + quote(read_variable(variable) if variable else unquote(password), safe="")

    if _VARIABLE.fullmatch(url):
        return _PASSWORDS.sub(escape_password, _VARIABLE.sub(read_variable, url))
    return _VARIABLE.sub(read_variable, _PASSWORDS.sub(escape_password, url))


def _connect_postgresql(url: str, is_read_only: bool) -> Any:
    import adbc_driver_postgresql.dbapi

    if "connect_timeout=" not in url:
        url += f"{'&' if '?' in url else '?'}connect_timeout={CONNECT_TIMEOUT_SECONDS}"
    connection = adbc_driver_postgresql.dbapi.connect(url)
    if is_read_only:
        with connection.cursor() as cursor:
            cursor.execute("set transaction read only")
    return connection


def _connect_mysql(url: str, is_read_only: bool) -> Any:
    import pymysql

    parts = urlsplit(url)
    options: dict[str, Any] = dict(parse_qsl(parts.query))
    if unknown := sorted(options.keys() - {*_MYSQL_OPTIONS, "charset"}):
        raise ValueError(f"the URL parameter {unknown[0]} is not one of {', '.join(_MYSQL_OPTIONS)}")
    if "ssl_ca" in options:
        options |= {"ssl_verify_cert": True, "ssl_verify_identity": True}
    if is_read_only:
        # Without decoders, values stay the server's text, which the loader parses faster than Python does.
        options |= {"conv": pymysql.converters.encoders, "cursorclass": pymysql.cursors.SSCursor}
    options |= {"user": unquote(parts.username or "") or None, "password": unquote(parts.password or "").encode()}
    options["charset"] = "utf8mb4"
    return pymysql.connect(
        host=parts.hostname,
        port=parts.port or 3306,
        database=unquote(parts.path[1:]) or None,
        connect_timeout=CONNECT_TIMEOUT_SECONDS,
        init_command="set session transaction read only" if is_read_only else None,
        **options,
    )


def get_sqlite_path(url: str) -> Path | None:
    """As in SQLAlchemy, three slashes precede the path, so an absolute path follows four."""
    return Path(url.partition(":///")[2]).expanduser() if url.startswith("sqlite") else None


def _connect_sqlite(url: str, is_read_only: bool) -> Any:
    import sqlite3

    uri = Path(get_sqlite_path(url) or "").absolute().as_uri()
    return sqlite3.connect(f"{uri}?mode={'ro' if is_read_only else 'rwc'}", uri=True, timeout=30, autocommit=True)


def resolve_url(url: str, directory: Path) -> str:
    """Make the relative path of a SQLite URL absolute, starting at `directory`."""
    path = get_sqlite_path(url)
    return url if path is None or _VARIABLE.match(str(path)) else f"sqlite:///{directory / path}"
