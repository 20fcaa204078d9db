"""Timing and peak memory, shared by every benchmark."""

import contextlib
import math
import multiprocessing
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path

import psutil

MEMORY_SAMPLE_SECONDS = 0.02
# Listing descendants reads every process on the machine, which takes time from the one being measured.
SAMPLES_PER_LISTING = 10
FAILURE_TAIL_CHARACTERS = 4000


@dataclass(frozen=True)
class Measurement[T]:
    """What a child process gave back, and what it cost."""

    result: T
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Limits:
    seconds: float = math.inf
    peak_bytes: float = math.inf


NO_LIMITS = Limits()


class OverLimitError(Exception):
    """A child process was stopped for taking too much time or memory."""


def time_call[T](work: Callable[[], T], repeats: int = 1) -> tuple[T, float]:
    """Return the result of `work` and the wall seconds of its fastest run, the one least disturbed by the machine."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return result, min(seconds)


def measure_command(command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> Measurement[str]:
    """Run a command to its end, with `environment` added to ours. The result is its output, both streams together."""
    arguments = [str(part) for part in command]
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        child = subprocess.Popen(arguments, stdout=log, stderr=log, env={**os.environ, **(environment or {})})
        with _sampling_memory(child.pid) as samples:
            status = child.wait()
            seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read().decode(errors="replace")
    if status != 0:
        raise RuntimeError(f"{' '.join(arguments)} exited with {status}:\n{output[-FAILURE_TAIL_CHARACTERS:]}")
    return Measurement(output, seconds, max(samples, default=0))


def measure_function[T](function: Callable[..., T], *arguments: object, limits: Limits = NO_LIMITS) -> Measurement[T]:
    """Call a module-level function in a fresh interpreter. Start-up and imports count towards memory, not time."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as child:
        process_id = child.submit(os.getpid).result()
        # Submitted before the sampler can stop the process: a pool that breaks during `submit` may never answer.
        call = child.submit(_timed_call, function, arguments)
        with _sampling_memory(process_id, limits) as samples:
            result, seconds = call.result()
        return Measurement(result, seconds, max(samples, default=0))


def measure_part[T](
    function: Callable[..., tuple[T, float]], *arguments: object, limits: Limits = NO_LIMITS
) -> Measurement[T]:
    """The same for a function that prepares first, and returns its result with the seconds of the part that counts."""
    whole = measure_function(function, *arguments, limits=limits)
    return Measurement(*whole.result, whole.peak_bytes)


def _timed_call[T](function: Callable[..., T], arguments: Sequence[object]) -> tuple[T, float]:
    return time_call(lambda: function(*arguments))


@contextlib.contextmanager
def _sampling_memory(process_id: int, limits: Limits = NO_LIMITS) -> Iterator[list[int]]:
    """Sample the resident memory of a process and its descendants together, which no `rusage` figure gives."""
    samples: list[int] = []
    finished, stopped = threading.Event(), threading.Event()
    deadline = time.perf_counter() + limits.seconds

    def sample() -> None:
        family: list[psutil.Process] = []
        while not finished.is_set():
            # Any of the processes may end between being listed and being read.
            with contextlib.suppress(psutil.Error):
                root = psutil.Process(process_id)
                if len(samples) % SAMPLES_PER_LISTING == 0 or not all(member.is_running() for member in family):
                    family = [root, *root.children(recursive=True)]
                samples.append(sum(member.memory_info().rss for member in family))
                if samples[-1] > limits.peak_bytes or time.perf_counter() > deadline:
                    stopped.set()
                    root.kill()
            finished.wait(MEMORY_SAMPLE_SECONDS)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    except BrokenProcessPool:
        if stopped.is_set():
            raise OverLimitError(limits) from None
        raise
    finally:
        finished.set()
        sampler.join()
