"""Listing, making and revoking tokens."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from pixsieve.api.context import ADMIN, READ, Server, Text, Who
from pixsieve.api.scopes import Scope
from pixsieve.api.tokens import create_token, list_tokens, revoke_token
from pixsieve.dashboard.forms.questions import Answer, go_ahead_anyway, question
from pixsieve.dashboard.forms.refusals import about
from pixsieve.dashboard.forms.sending import Sent
from pixsieve.dashboard.forms.staleness import Seen
from pixsieve.dashboard.rendering import render
from reports.audit import ChangedMeanwhile
from store.errors import Conflict

router = APIRouter()

Name = Annotated[Text, Form()]


@router.get("/tokens", dependencies=READ)
def tokens(request: Request, server: Server, caller: Who) -> Response:
    with server.store.read() as connection:
        rows = list_tokens(connection) if caller.scope.includes(Scope.ADMIN) else []
    return render(request, "tokens.html", tokens=sorted(rows, key=lambda row: bool(row["revoked"])))


@router.post("/tokens", dependencies=ADMIN)
def make_token(
    server: Server, caller: Who, sent: Sent, name: Name, scope: Annotated[Scope, Form()]
) -> Response:
    with about("name"):
        token = create_token(server.store, name.strip(), scope, author=caller.name)
    return sent.done(f"Made the token {name.strip()}, with the {scope} scope.", "/tokens", secret=token)


@router.post("/tokens/revoke", dependencies=ADMIN)
def revoke(
    request: Request,
    server: Server,
    caller: Who,
    sent: Sent,
    name: Name,
    seen: Seen = None,
    sure: Annotated[bool, Form()] = False,
) -> Response:
    if name == caller.name:  # so one admin token is always left
        raise Conflict("You are signed in with this token. To revoke it, sign in with another admin token.")
    if not sure:
        text = "Whoever uses it is shut out at once, and a filter gets no more lists. There is no undo."
        raise question(request, f"Revoke {name}?", text, [Answer("Revoke it", "sure", "true", "block")])
    try:
        revoke_token(server.store, name, author=caller.name, seen=seen)
    except ChangedMeanwhile as stale:
        raise go_ahead_anyway(request, stale, "Revoke anyway") from None
    return sent.done(f"Revoked the token {name}.", "/tokens")
