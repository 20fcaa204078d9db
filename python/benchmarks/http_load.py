"""A server on loopback, and a load generator that is light enough to share its cores."""

import json
import re
import socket
import subprocess
import sysconfig
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import psutil

_TIMEOUT_SECONDS = 60
_CONTENT_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[str]
    port: int

    def list_processes(self) -> list[psutil.Process]:
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def get_cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.list_processes())

    def get_private_bytes(self) -> int:
        """Resident memory without the pages of files, which the kernel shares and can reclaim."""
        infos = [process.memory_info() for process in self.list_processes()]
        return sum(info.rss - getattr(info, "shared", 0) for info in infos)


@dataclass(frozen=True)
class LoadResult:
    latencies: list[float]
    failure_count: int
    seconds: float

    def get_percentile(self, percent: float) -> float:
        return float(np.percentile(self.latencies, percent))


@contextmanager
def start_server(workspace: Path, log_path: Path, worker_count: int = 1) -> Iterator[Server]:
    """`basketry serve` on a free port. Connections wait until it is ready."""
    command = [str(Path(sysconfig.get_path("scripts")) / "basketry"), "serve", "--out", str(workspace), "--port", "0"]
    with (
        log_path.open("w") as log,
        subprocess.Popen(
            [*command, f"--workers={worker_count}"], stdout=subprocess.PIPE, stderr=log, text=True
        ) as process,
    ):
        try:
            assert process.stdout is not None
            if not (match := re.search(r"http://\S+:(\d+)", process.stdout.readline())):
                raise RuntimeError(f"basketry serve did not start: {log_path.read_text()}")
            yield Server(process, int(match[1]))
        finally:
            process.terminate()


def encode_request(parameters: Mapping[str, Any]) -> bytes:
    body = json.dumps(parameters, default=str).encode()
    head = "POST /v1/recommend HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def connect_to(port: int) -> socket.socket:
    return socket.create_connection(("127.0.0.1", port), _TIMEOUT_SECONDS)


def send_request(connection: socket.socket, request: bytes) -> tuple[int, bytes]:
    """The response's status and body."""
    connection.sendall(request)
    response = b""
    while chunk := connection.recv(1 << 16):
        response += chunk
        head, separator, body = response.partition(b"\r\n\r\n")
        if separator and (match := _CONTENT_LENGTH.search(head)) and len(body) >= int(match[1]):
            return int(head[9:12]), body
    raise ConnectionError("The server closed the connection.")


def generate_load(
    port: int,
    requests: Sequence[bytes],
    request_count: int,
    connection_count: int,
    rate: float | None = None,
    is_finished: Callable[[], bool] = lambda: False,
) -> LoadResult:
    """Send `requests` in a cycle. With a `rate` a second, a latency counts from when its request was due."""
    indices, latencies, statuses, started = count(), list[float](), list[int](), time.perf_counter()

    def run_connection(_: int) -> None:
        with connect_to(port) as connection:
            while (index := next(indices)) < request_count and not is_finished():
                due = started + index / rate if rate else time.perf_counter()
                if (delay := due - time.perf_counter()) > 0:
                    time.sleep(delay)
                statuses.append(send_request(connection, requests[index % len(requests)])[0])
                latencies.append(time.perf_counter() - due)

    with ThreadPoolExecutor(connection_count) as pool:
        list(pool.map(run_connection, range(connection_count)))
    return LoadResult(latencies, sum(status != 200 for status in statuses), time.perf_counter() - started)
