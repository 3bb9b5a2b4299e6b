"""The feeds' URLs, and how each filter subscribes."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from pixsieve.api.context import ADMIN, READ, Server, Text, Who
from pixsieve.api.gate import FEEDS
from pixsieve.api.scopes import Scope
from pixsieve.api.tokens import create_token
from pixsieve.dashboard.forms.refusals import about
from pixsieve.dashboard.forms.sending import Sent
from pixsieve.dashboard.rendering import render
from reports.blocklist.brake import why_held
from reports.blocklist.formats import FORMATS
from reports.blocklist.listing import Overrides, Verdicts
from reports.blocklist.rules import Rules

router = APIRouter()


@router.get("/subscribe", dependencies=READ)
def subscribe(request: Request, server: Server) -> Response:
    with server.store.read() as connection:
        held = why_held(connection)
    base = (server.settings.public_url or str(request.base_url)).rstrip("/") + FEEDS
    nothing = Rules(Verdicts(), Overrides())
    formats = {name: list(format.draft(nothing).parts)[1:] for name, format in FORMATS.items()}
    return render(request, "subscribe.html", base=base, formats=formats, held=held)


@router.post("/subscribe", dependencies=ADMIN)
def make_feed_token(server: Server, caller: Who, sent: Sent, name: Annotated[Text, Form()] = "") -> Response:
    with about("name"):
        token = create_token(server.store, name.strip(), Scope.FEED, author=caller.name)
    return sent.done(f"Made the feed token {name.strip()}.", "/subscribe", secret=token)
