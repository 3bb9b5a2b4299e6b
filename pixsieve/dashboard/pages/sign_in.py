"""Trading a token for a browser session, and ending it."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from pixsieve.api.context import Server, Service, Text
from pixsieve.api.gate import SESSION_COOKIE, SIGN_IN, SIGN_OUT
from pixsieve.api.scopes import Scope
from pixsieve.api.tokens import caller_by_token, close_session, new_secret, open_session
from pixsieve.dashboard.addresses import go_to
from pixsieve.dashboard.forgery import form_token
from pixsieve.dashboard.rendering import render

router = APIRouter()


@router.get(SIGN_IN)
def sign_in_form(request: Request, server: Server, back: Text = "/") -> Response:
    # The cookie opens nothing yet. It is there for the form's token to rest on.
    cookie = request.cookies.get(SESSION_COOKIE) or new_secret()
    page = render(request, "sign_in.html", back=back, error=None, csrf=form_token(cookie))
    return page if request.cookies.get(SESSION_COOKIE) else _with_cookie(page, request, server, cookie)


@router.post(SIGN_IN)
def sign_in(
    request: Request, server: Server, token: Annotated[Text, Form()] = "", back: Annotated[Text, Form()] = "/"
) -> Response:
    caller = caller_by_token(server.store, token.strip())
    if caller is None or not caller.scope.includes(Scope.READ):
        error = (
            "A feed token cannot open the dashboard."
            if caller
            else "This token is unknown, or has been revoked."
        )
        return render(request, "sign_in.html", HTTPStatus.FORBIDDEN, back=back, error=error)
    return _with_cookie(go_to(back), request, server, open_session(server.store, caller))


@router.post(SIGN_OUT)
def sign_out(request: Request, server: Server) -> Response:
    close_session(server.store, request.cookies.get(SESSION_COOKIE, ""))
    response = go_to(SIGN_IN)
    response.delete_cookie(SESSION_COOKIE)
    return response


def _with_cookie(response: Response, request: Request, server: Service, value: str) -> Response:
    secure = (server.settings.public_url or request.scope["scheme"]).startswith("https")
    response.set_cookie(SESSION_COOKIE, value, secure=secure, httponly=True, samesite="lax")
    return response
