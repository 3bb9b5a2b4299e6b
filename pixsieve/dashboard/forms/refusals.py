"""Bringing a refused form back on its own page, as it was typed, with the reason beside the field."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, unquote

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.types import Message, Receive, Scope, Send

from pixsieve.api.gate import SESSION_COOKIE
from pixsieve.dashboard.addresses import local
from store.errors import UserError

_NOT_KEPT = ("csrf", "once", "token")
_CONNECTION = ("type", "asgi", "http_version", "scheme", "server", "client", "root_path")
_INVALID = {
    "missing": "Fill this in.",
    "int_parsing": "Give a whole number.",
    "float_parsing": "Give a number.",
    "finite_number": "Give a number.",
    "greater_than_equal": "Give {ge:,} or more.",
    "less_than_equal": "Give {le:,} or less.",
    "string_too_long": "This can hold {max_length:,} characters at most.",
    "string_pattern_mismatch": "This holds a character that cannot be stored.",
}

_FOR_A_PAGE = {
    r"[.;] --force [^.]*\.": ".",
    r"--column": "the option \u201cA table's URL column\u201d",
    r" `pixsieve (?:report sources|token list)[^.]*\.": "",
    r"^host_rate": "\u201cRequests a second to a host\u201d",
}


@dataclass
class Refusal:
    typed: Mapping[str, str]
    message: str
    field: str | None = None
    shown: bool = False

    def value(self, form: str, field: str, default: str = "") -> str:
        return self.typed.get(field, "") if self.typed.get("form") == form else default

    def is_about(self, form: str, field: str | None) -> bool:
        return self.typed.get("form") == form and self.field == field

    def take(self, form: str, field: str | None) -> str:
        """The message, if it belongs here. One that finds no place goes to the top of the page."""
        if not self.is_about(form, field):
            return ""
        self.shown = True
        return self.message


@contextmanager
def about(field: str) -> Iterator[None]:
    """An error in here is shown beside this field."""
    try:
        yield
    except UserError as error:
        vars(error).setdefault("field", field)
        raise


async def keep_typed(request: Request) -> None:
    if request.method == "POST":
        form = (await request.form()).items()
        request.state.typed = {
            name: value for name, value in form if isinstance(value, str) and name not in _NOT_KEPT
        }


def for_a_page(message: str) -> str:
    """The messages are shared with the command line, whose flags a page does not have."""
    for pattern, words in _FOR_A_PAGE.items():
        message = re.sub(pattern, words, message)
    return message


def refusal_of(error: Exception, message: str, typed: Mapping[str, str]) -> Refusal:
    if not isinstance(error, RequestValidationError):
        return Refusal(typed, message, getattr(error, "field", None))
    first = error.errors()[0]
    plain = _INVALID.get(first["type"], "This is not one of the choices.")
    return Refusal(typed, plain.format(**first.get("ctx", {})), str(first["loc"][-1]))


class PageAgain(Response):
    """The form's page, got as any other request gets it, so that each page needs no code for refusals."""

    def __init__(self, refusal: Refusal, status: int = HTTPStatus.OK, session: str | None = None) -> None:
        """`session` is one that this reply opens."""
        super().__init__(status_code=status)
        self._refusal = refusal
        self._session = session

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, _, query = local(self._refusal.typed["page"]).partition("?")
        headers = [pair for pair in scope["headers"] if not pair[0].startswith(b"content-")]
        if self._session:
            headers = [pair for pair in headers if pair[0] != b"cookie"]
            headers.append((b"cookie", f"{SESSION_COOKIE}={self._session}".encode()))
        again: dict[str, Any] = {name: scope[name] for name in _CONNECTION if name in scope}
        again |= {"method": "GET", "path": unquote(path), "query_string": quote(query, "%&=+").encode()}
        again |= {"headers": headers, "state": {"refusal": self._refusal}}

        async def send_as_this_reply(message: Message) -> None:
            if message["type"] == "http.response.start":
                cookies = [pair for pair in self.raw_headers if pair[0] == b"set-cookie"]
                message["headers"] = [*message["headers"], *cookies]
                if message["status"] == HTTPStatus.OK:
                    message["status"] = self.status_code
            await send(message)

        await scope["app"](again, receive, send_as_this_reply)
