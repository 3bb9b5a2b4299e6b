"""The application: the API, the feeds and the dashboard behind one gate."""

from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

from pixsieve.api.context import Service
from pixsieve.api.errors import EXPLAINED, explain
from pixsieve.api.gate import API, FEEDS, Gate, is_page, takes_passwords
from pixsieve.api.models import Error
from pixsieve.api.routes import (
    changes,
    classify,
    events,
    feeds,
    jobs,
    overrides,
    policy,
    reports,
    status,
    subscriptions,
)
from pixsieve.api.sizes import SizeLimits, file_limit
from pixsieve.dashboard import pages
from pixsieve.dashboard.rendering import CONTENT_SECURITY_POLICY, error_page

HEADERS = {
    "Content-Security-Policy": CONTENT_SECURITY_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# Given as a model, it would be described in each route's own media type.
_AS_JSON = {"content": {"application/json": {"schema": Error.model_json_schema()}}}
_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {**_AS_JSON, "description": "Refused; `detail` says why."},
    503: {**_AS_JSON, "description": "The store cannot be used."},
}


def create_app(service: Service) -> FastAPI:
    app = FastAPI(
        title="pixsieve",
        version=version("pixsieve"),
        description="Each scope includes those before it: feed, read, submit, admin.",
        # The built-in viewers load their scripts from other hosts, and traces would hold feed tokens.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    for kind in EXPLAINED:
        app.add_exception_handler(kind, refuse)
    app.state.service = service
    for subject in (jobs, reports, changes, events, overrides, subscriptions, policy, classify, status):
        app.include_router(subject.router, prefix=API, responses=_ERRORS)
    app.include_router(feeds.router, prefix=FEEDS, responses=_ERRORS)
    app.include_router(status.unversioned, responses=_ERRORS)
    app.include_router(pages.router, include_in_schema=False)
    of_list = file_limit(service.settings.max_upload_bytes, "max_upload_bytes")
    of_image = file_limit(service.settings.max_image_bytes, "max_image_bytes")
    app.add_middleware(
        SizeLimits, {f"{API}/jobs/upload": of_list, "/jobs/new": of_list, f"{API}/classify": of_image}
    )
    app.add_middleware(Gate, service.store, HEADERS, refuse)
    return app


def refuse(request: Request, error: Exception) -> Response:
    status, message = explain(error)
    if is_page(request):
        return error_page(request, error, status, message)
    challenge = 'Basic realm="pixsieve"' if takes_passwords(request) else "Bearer"
    headers = {"WWW-Authenticate": challenge} if status is HTTPStatus.UNAUTHORIZED else None
    return JSONResponse({"detail": message}, status, getattr(error, "headers", headers))
