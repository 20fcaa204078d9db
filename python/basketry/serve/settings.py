"""The server's settings, which each worker process receives."""

from dataclasses import dataclass, field
from pathlib import Path

TOKEN_VARIABLE = "BASKETRY_TOKEN"
METRICS_DIRECTORY_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"


@dataclass(frozen=True)
class ServerSettings:
    workspace: Path
    # The bound address, as a URL spells it.
    url_host: str
    is_loopback: bool
    has_access_log: bool
    token: bytes = field(repr=False)
