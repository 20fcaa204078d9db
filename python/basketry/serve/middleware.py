"""What every HTTP request passes: the Host check, the bearer token, the body limit, metrics and the access log."""

import hmac
import json
import logging
import os
import re
from time import perf_counter

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from basketry.serve.schemas import MAX_BODY_BYTES
from basketry.serve.settings import METRICS_DIRECTORY_VARIABLE, ServerSettings

DOCS_PREFIX = "/docs"
# These reveal nothing about a user, so a load balancer and a browser need no token for them.
_PUBLIC_PATHS = ("/health", "/openapi.json")
_ROUTES = (*_PUBLIC_PATHS, "/v1/recommend", "/v1/related", "/metrics", DOCS_PREFIX)
_METHODS = ("GET", "POST", "HEAD", "OPTIONS")
_BUCKET_SECONDS = (0.0005, 0.001, 0.002, 0.004, 0.007, 0.015, 0.05, 0.25, 1)
_RESPONSE_HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]
_access_logger = logging.getLogger("basketry.access")


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self.durations = Histogram(
            "basketry_request_duration_seconds",
            "The time from a request's headers to its response.",
            ["route", "status"],
            buckets=_BUCKET_SECONDS,
            registry=registry,
        )
        self.reloads = Counter(
            "basketry_reloads", "A worker's attempts to load another run.", ["result"], registry=registry
        )
        if METRICS_DIRECTORY_VARIABLE in os.environ:
            self._registry = CollectorRegistry()
            multiprocess.MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]

    def format_text(self) -> bytes:
        return generate_latest(self._registry)


class GuardMiddleware:
    def __init__(self, app: ASGIApp, settings: ServerSettings, metrics: Metrics) -> None:
        self._app, self._settings, self._metrics = app, settings, metrics
        hosts = "|".join(map(re.escape, ("localhost", "127.0.0.1", "[::1]", settings.url_host)))
        self._host_pattern = re.compile(rf"({hosts})(:\d+)?".encode(), re.IGNORECASE) if settings.is_loopback else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status = perf_counter(), 500

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), *_RESPONSE_HEADERS]
            await send(message)

        try:
            await (self._check_headers(scope) or self._app)(scope, receive, send_with_headers)
        finally:
            # A query string, an unknown path and an unknown method could hold a user's id.
            route = scope["path"] if scope["path"] in _ROUTES else "other"
            seconds = perf_counter() - started
            self._metrics.durations.labels(route, status).observe(seconds)
            if self._settings.has_access_log:
                method = scope["method"] if scope["method"] in _METHODS else "OTHER"
                _access_logger.info("%s %s %d %.1f ms", method, route, status, seconds * 1000)

    def _check_headers(self, scope: Scope) -> Response | None:
        headers, path = dict(scope["headers"]), scope["path"]
        # A web page can reach loopback through a name that it controls (DNS rebinding).
        if self._host_pattern and not self._host_pattern.fullmatch(headers.get(b"host", b"")):
            return create_error_response(400, "Host", "The Host header must be localhost or a loopback address.")
        if self._settings.token and not (path in _PUBLIC_PATHS or path.startswith(DOCS_PREFIX)):
            scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
            if not hmac.compare_digest(token.strip(), self._settings.token) or scheme.lower() != b"bearer":
                response = create_error_response(401, "Authorization", "Send the header Authorization: Bearer TOKEN.")
                response.headers["www-authenticate"] = "Bearer"
                return response
        if int(headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
            return create_error_response(413, "body", f"The body is longer than {MAX_BODY_BYTES} bytes.")
        return None


def create_error_response(status: int, field: str | None, message: str) -> Response:
    return Response(json.dumps({"error": message, "field": field}), status, media_type="application/json")
