"""The feeds' URLs, and how each filter subscribes."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from pixsieve.api.context import ADMIN, READ, Server, Service, Text
from pixsieve.api.errors import explain
from pixsieve.api.gate import FEEDS
from pixsieve.api.scopes import Scope
from pixsieve.api.tokens import create_token
from pixsieve.dashboard.rendering import render
from reports.blocklist.brake import why_held
from reports.blocklist.formats import FORMATS
from reports.blocklist.listing import Overrides, Verdicts
from reports.blocklist.rules import Rules
from store.errors import BadValue, Conflict

router = APIRouter()


@router.get("/subscribe", dependencies=READ)
def subscribe(request: Request, server: Server) -> Response:
    return _page(request, server)


@router.post("/subscribe", dependencies=ADMIN)
def make_feed_token(request: Request, server: Server, name: Annotated[Text, Form()] = "") -> Response:
    try:
        return _page(request, server, token=create_token(server.store, name.strip(), Scope.FEED))
    except (BadValue, Conflict) as error:
        return _page(request, server, *explain(error))


def _page(
    request: Request,
    server: Service,
    status: int = HTTPStatus.OK,
    error: str | None = None,
    token: str | None = None,
) -> Response:
    with server.store.read() as connection:
        held = why_held(connection)
    base = (server.settings.public_url or str(request.base_url)).rstrip("/") + FEEDS
    nothing = Rules(Verdicts(), Overrides())
    formats = {name: list(format.draft(nothing).parts)[1:] for name, format in FORMATS.items()}
    return render(
        request, "subscribe.html", status, base=base, formats=formats, token=token, error=error, held=held
    )
