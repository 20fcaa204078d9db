"""The HTTP routes."""

import logging
from collections.abc import Callable
from importlib.metadata import version
from time import monotonic
from typing import Annotated, Any

from fastapi import FastAPI, Query
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.responses import Response

from basketry.errors import BasketryError
from basketry.serve import schemas
from basketry.serve.current import CurrentHandler
from basketry.serve.handler import RequestHandler
from basketry.serve.middleware import DOCS_PREFIX, GuardMiddleware, Metrics, create_error_response
from basketry.serve.request import Event, Recommendation, Request, RequestError
from basketry.serve.settings import ServerSettings

_RETRY_SECONDS = 1
_ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {"4XX": {"model": schemas.Error, "description": "A bad request"}}
_logger = logging.getLogger("basketry.serve")


class _Reloader:
    """Gives each request the current run or, while that can't be loaded, the last one that could."""

    def __init__(self, settings: ServerSettings, metrics: Metrics) -> None:
        self._current, self._metrics = CurrentHandler(settings.workspace), metrics
        self._handler = self._current.get_handler()
        self._handler.warm_up()
        self._retry_time, self._last_error = 0.0, ""

    def get_handler(self) -> RequestHandler:
        if monotonic() < self._retry_time:
            return self._handler
        try:
            handler = self._current.get_handler()
        except (BasketryError, OSError) as error:
            self._metrics.reloads.labels("failed").inc()
            if str(error) != self._last_error:
                _logger.warning("Still serving the run %s. %s", self._handler.run_id, error)
            self._retry_time, self._last_error = monotonic() + _RETRY_SECONDS, str(error)
            return self._handler
        if handler is not self._handler:
            self._handler, self._last_error = handler, ""
            self._metrics.reloads.labels("loaded").inc()
            _logger.info("Serving the run %s", handler.run_id)
        return handler


def create_app(settings: ServerSettings) -> GuardMiddleware:
    """The routes are coroutines that never await: a thread pool would cost more than the list."""
    metrics = Metrics()
    reloader = _Reloader(settings, metrics)
    app: FastAPI = FastAPIOffline(
        title="Basketry",
        version=version("basketry"),
        docs_url=DOCS_PREFIX,
        redoc_url=None,
        static_url=f"{DOCS_PREFIX}/static",
        redirect_slashes=False,
        responses=_ERROR_RESPONSES,
        max_body_size=schemas.MAX_BODY_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys([RequestValidationError, RequestError, HTTPException], _handle_error),
    )

    @app.post("/v1/recommend", response_model=schemas.ProductList)
    async def post_recommendations(body: schemas.RecommendBody | None = None) -> Response:
        """One list for a user, a cart or a session so far."""
        handler, fields = reloader.get_handler(), vars(body or schemas.RecommendBody())
        fields["session"] = [Event(step.product_id, step.event_type, step.occurred_at) for step in fields["session"]]
        return _create_list_response(handler, handler.get_list(Request(**fields)).products)

    @app.get("/v1/recommend", response_model=schemas.ProductList)
    async def get_recommendations(query: Annotated[schemas.RecommendQuery, Query()]) -> Response:
        """The same, with each list parameter repeated or comma-separated."""
        handler, fields = reloader.get_handler(), vars(query)
        for name in ("cart", "session", "exclude", "candidates", "categories"):
            if fields[name]:
                is_known = handler.is_known_category if name == "categories" else handler.is_known_product
                fields[name] = _split_values(name, fields[name], is_known)
        fields["session"] = [Event(product_id) for product_id in fields["session"]]
        return _create_list_response(handler, handler.get_list(Request(**fields)).products)

    @app.get("/v1/related", response_model=schemas.ProductList)
    async def get_related_products(query: Annotated[schemas.RelatedQuery, Query()]) -> Response:
        """The products that go with one product."""
        handler = reloader.get_handler()
        return _create_list_response(handler, handler.get_related(query.product_id, query.relation, query.size))

    @app.get("/health")
    async def get_health() -> schemas.Health:
        """The run that is being served."""
        return schemas.Health(run_id=reloader.get_handler().run_id)

    @app.get("/metrics", response_class=Response)
    async def get_metrics() -> Response:
        """Prometheus metrics, summed over the workers."""
        return Response(metrics.format_text(), media_type=CONTENT_TYPE_LATEST)

    if settings.token:
        _declare_bearer_token(app)
    return GuardMiddleware(app, settings, metrics)


def _declare_bearer_token(app: FastAPI) -> None:
    """Lets the OpenAPI page send the token that the middleware checks."""
    schema = app.openapi()
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"token": []}]


def _split_values(field: str, values: list[str], is_known: Callable[[str], bool]) -> list[str]:
    """A known id or category that has a comma stays whole."""
    parts = [
        part for value in values for part in ([value] if "," not in value or is_known(value) else value.split(","))
    ]
    limit = schemas.RecommendQuery.model_fields[field].metadata[0].max_length
    if len(parts) > limit:
        raise RequestError(field, f"{field} has {len(parts)} items, and may have at most {limit}.")
    return [part for part in parts if part]


def _create_list_response(handler: RequestHandler, products: list[Recommendation]) -> Response:
    rows = [product._asdict() for product in products]
    return Response(to_json({"run_id": handler.run_id, "products": rows}), media_type="application/json")


async def _handle_error(_: object, error: Exception) -> Response:
    if isinstance(error, RequestError):
        return create_error_response(422, error.field, str(error))
    if isinstance(error, HTTPException):
        response = create_error_response(
            error.status_code, "body" if error.status_code in (400, 413) else None, error.detail
        )
        response.headers.update(error.headers or {})
        return response
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    location = [str(part) for part in first["loc"][1:]]
    if first["type"] == "json_invalid" or not location:
        return create_error_response(
            422, "body", "The body must be a JSON object, with Content-Type: application/json."
        )
    return create_error_response(422, location[0], f"{'.'.join(location)}: {first['msg']}.")
