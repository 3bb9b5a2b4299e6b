"""Addresses within the dashboard."""

from http import HTTPStatus
from urllib.parse import parse_qsl, quote, urlencode

from fastapi import Request
from fastapi.responses import RedirectResponse

DONE = "done"
"""The query field that names a receipt."""


def link(path: str, /, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "", False)})
    return f"{path}?{given}" if given else path


def amended(address: str, /, **query: object) -> str:
    """With these query fields set, or dropped if they are None."""
    path, _, present = address.partition("?")
    return link(path, **dict(parse_qsl(present)) | query)


def local(address: str) -> str:
    """Only within the dashboard, whatever a form or a link has asked for."""
    is_local = address.startswith("/") and not address.startswith(("//", "/\\")) and address.isprintable()
    return address if is_local else "/"


def go_to(address: str) -> RedirectResponse:
    return RedirectResponse(local(address), HTTPStatus.SEE_OTHER)


def address_of(request: Request) -> str:
    query = request.scope["query_string"].decode("latin-1")
    return amended(f"{quote(request.scope['path'])}?{query}", **{DONE: None})
