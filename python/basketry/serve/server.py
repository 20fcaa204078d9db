"""`basketry serve`: the socket, the worker processes and their shutdown."""

import gc
import ipaddress
import multiprocessing
import os
import signal
import socket
import sys
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread, current_thread, main_thread
from typing import Any

import uvicorn
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from basketry.errors import BasketryError, UsageError
from basketry.resources import THREAD_COUNT
from basketry.serve.settings import METRICS_DIRECTORY_VARIABLE, TOKEN_VARIABLE, ServerSettings

# After SIGTERM, requests are still answered for this long, while clients are told to close their connections.
_LAME_DUCK_SECONDS = 1
_DRAIN_SECONDS = 10
# Longer than the 60 s for which proxies commonly reuse an idle connection.
_KEEP_ALIVE_SECONDS = 75
_BACKLOG = 2048
_MAX_DEFAULT_WORKERS = 4
_LOG_CONFIG = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "loggers": {
        "basketry": {"handlers": ["stderr"], "level": "INFO", "propagate": False},
        "uvicorn": {"handlers": ["stderr"], "level": "WARNING", "propagate": False},
    },
}


def run_server(workspace: Path, host: str, port: int, worker_count: int | None, has_access_log: bool) -> None:
    """Serve until SIGTERM or SIGINT."""
    worker_count = min(THREAD_COUNT, _MAX_DEFAULT_WORKERS) if worker_count is None else worker_count
    if worker_count < 1:
        raise UsageError(f"--workers is {worker_count}, and must be at least 1.")
    family, address = _resolve_address(host, port)
    is_loopback = ipaddress.ip_address(address[0]).is_loopback
    token = os.fsencode(os.environ.get(TOKEN_VARIABLE, "").strip())
    if not (is_loopback or token):
        raise UsageError(
            f'--host "{host}" is reachable from other machines, and lists reveal what a customer bought. '
            f"Set the environment variable {TOKEN_VARIABLE} to a long random token."
        )
    url_host = f"[{address[0]}]" if family == socket.AF_INET6 else address[0]
    settings = ServerSettings(workspace, url_host, is_loopback, has_access_log, token)
    config = uvicorn.Config(
        partial(_create_app, settings, worker_count > 1),
        factory=True,
        workers=worker_count,
        ws="none",
        lifespan="off",
        log_config=_LOG_CONFIG,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        backlog=_BACKLOG,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_lame_duck=_LAME_DUCK_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    with ExitStack() as resources:
        try:
            listener = resources.enter_context(socket.create_server(address, family=family, backlog=_BACKLOG))
        except OSError as error:
            reason = os.strerror(error.errno or 0)
            raise BasketryError(f"Can't listen on {url_host}:{port}: {reason}. Choose another --port.") from None
        # Connections inherit it. Otherwise a body could wait 40 ms for the acknowledgement of its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        print(f"Serving on http://{url_host}:{listener.getsockname()[1]} (OpenAPI page: /docs)", flush=True)
        if current_thread() is main_thread():
            # uvicorn raises the signal again once it has drained.
            resources.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, lambda *_: sys.exit(0)))
        if worker_count == 1:
            resources.enter_context(suppress(KeyboardInterrupt))
            uvicorn.Server(config).run([listener])
            return
        os.environ[METRICS_DIRECTORY_VARIABLE] = resources.enter_context(TemporaryDirectory(prefix="basketry-"))
        resources.callback(os.environ.pop, METRICS_DIRECTORY_VARIABLE)
        supervisor = Multiprocess(config, sockets=[listener])
        supervisor.run()
        if any(process.exitcode == STARTUP_FAILURE for process in supervisor.processes):
            raise BasketryError("A worker could not load the current run.")


def _create_app(settings: ServerSettings, is_worker: bool) -> Any:
    # The supervisor of several workers needs neither FastAPI nor the rankers.
    from basketry.serve.app import create_app

    if is_worker:
        Thread(target=_stop_after_supervisor, daemon=True).start()
    try:
        app = create_app(settings)
    except BasketryError as error:
        if not is_worker:
            raise
        print(f"basketry: {error}", file=sys.stderr)
        sys.exit(STARTUP_FAILURE)
    # Otherwise each full collection would pause requests to traverse Numba's objects.
    gc.freeze()
    return app


def _stop_after_supervisor() -> None:
    """A worker whose supervisor was killed would hold the port for ever."""
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _resolve_address(host: str, port: int) -> tuple[socket.AddressFamily, Any]:
    if not 0 <= port <= 65535:
        raise UsageError(f"--port is {port}, and must be from 0 to 65535.")
    try:
        # IPv4 first, since most clients mean that by "localhost".
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    except OSError, UnicodeError:
        raise UsageError(f'--host "{host}" is not an address of this machine.') from None
    return family, address
