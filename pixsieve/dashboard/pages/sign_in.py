"""Trading a token for a browser session, and ending it."""

import json
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import Json

from pixsieve.api.context import Server, Service, Text
from pixsieve.api.gate import SESSION_COOKIE, SIGN_IN, SIGN_OUT
from pixsieve.api.scopes import Scope
from pixsieve.api.tokens import caller_by_token, close_session, new_secret, open_session
from pixsieve.dashboard.addresses import go_to, local
from pixsieve.dashboard.forgery import SIGN_IN_COOKIE, form_token
from pixsieve.dashboard.forms.refusals import PageAgain, Refusal
from pixsieve.dashboard.rendering import render

_NOT_SENT = "Your session had ended, so nothing was done. What you typed is kept: send it again."

router = APIRouter()


@router.get(SIGN_IN)
def sign_in_form(request: Request, server: Server, back: Text = "/") -> Response:
    return _page(request, server, back, None)


@router.post(SIGN_IN)
def sign_in(
    request: Request,
    server: Server,
    token: Annotated[Text, Form()] = "",
    back: Annotated[Text, Form()] = "/",
    kept: Annotated[Json[dict[str, str]] | None, Form()] = None,
) -> Response:
    """A form whose session has ended is sent on to here. The page keeps it until there is a new one."""
    if "page" in request.state.typed:
        return _page(request, server, back, request.state.typed)
    caller = caller_by_token(server.store, token.strip())
    if caller is None:
        return _page(request, server, back, kept, "This token is unknown, or has been revoked.")
    if not caller.scope.includes(Scope.READ):
        return _page(request, server, back, kept, "A feed token cannot open the dashboard.")
    session = open_session(server.store, caller)
    reply = PageAgain(Refusal(kept, _NOT_SENT), session=session) if kept and "page" in kept else go_to(back)
    return _with_cookie(reply, request, server, SESSION_COOKIE, session)


@router.post(SIGN_OUT)
def sign_out(request: Request, server: Server) -> Response:
    close_session(server.store, request.cookies.get(SESSION_COOKIE, ""))
    response = go_to(SIGN_IN)
    response.delete_cookie(SESSION_COOKIE)
    return response


def _page(
    request: Request, server: Service, back: str, kept: dict[str, str] | None, error: str = ""
) -> Response:
    cookie = request.cookies.get(SIGN_IN_COOKIE) or new_secret()
    refusal = Refusal({"form": "sign in"} if error else {}, error, "token")
    values = {
        "back": local(back),
        "kept": kept and json.dumps(kept),
        "csrf": form_token(cookie),
        "refusal": refusal,
    }
    page = render(request, "sign_in.html", HTTPStatus.FORBIDDEN if error else HTTPStatus.OK, **values)
    return _with_cookie(page, request, server, SIGN_IN_COOKIE, cookie)


def _with_cookie(response: Response, request: Request, server: Service, name: str, value: str) -> Response:
    secure = (server.settings.public_url or request.scope["scheme"]).startswith("https")
    response.set_cookie(name, value, secure=secure, httponly=True, samesite="lax")
    return response
