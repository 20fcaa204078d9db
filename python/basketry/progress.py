"""Progress messages on stderr, and the duration of each stage."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# C0 and C1 controls, line separators and bidirectional overrides.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# A log file gets a line this often; a terminal's line is rewritten at every step.
_LOG_INTERVAL_SECONDS = 20


def escape_control_characters(text: str, keep: str = "") -> str:
    """Replace control characters, except those in `keep`, with backslash escapes that a terminal won't execute."""
    return _CONTROL_CHARACTERS.sub(lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text)


class Progress:
    def __init__(self, quiet: bool = False) -> None:
        self.seconds: dict[str, float] = {}
        self._quiet = quiet
        self._stage = ""
        self._started = self._last_logged = time.monotonic()

    @contextmanager
    def time_stage(self, name: str) -> Iterator[None]:
        self._stage = name
        self._started = self._last_logged = time.monotonic()
        self.step("starting")
        try:
            yield
        finally:
            self._replace_status_line("")
        self.seconds[name] = round(time.monotonic() - self._started, 1)
        self.say(f"{name:<9}{self.seconds[name]:>7.1f} s")

    def step(self, text: str) -> None:
        now = time.monotonic()
        line = f"{self._stage:<9}{now - self._started:>7.0f} s  {text}"
        if sys.stderr.isatty():
            self._replace_status_line(line[:79])
        elif now - self._last_logged > _LOG_INTERVAL_SECONDS:
            self._last_logged = now
            self.say(line)

    def say(self, line: str) -> None:
        if not self._quiet:
            self._replace_status_line("")
            # A closed log pipe must not fail the run.
            with suppress(BrokenPipeError):
                print(escape_control_characters(line), file=sys.stderr, flush=True)

    def _replace_status_line(self, line: str) -> None:
        if not self._quiet and sys.stderr.isatty():
            print(f"\r\x1b[K{escape_control_characters(line)}", end="", file=sys.stderr, flush=True)
