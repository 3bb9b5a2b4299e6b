"""Turning a template into a reply. Whatever a page shows is escaped, and nothing is loaded into it."""

import base64
import hashlib
from http import HTTPStatus
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pixsieve.api.gate import SESSION_COOKIE, SIGN_IN
from pixsieve.api.scopes import Scope
from pixsieve.dashboard import wording
from pixsieve.dashboard.forgery import form_token

# Both stand in every page, so the sign-in page needs no open route for them.
_STYLE, _SCRIPT = (
    files(__package__).joinpath(name).read_text("utf-8") for name in ("style.css", "script.js")
)


def _hash_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


CONTENT_SECURITY_POLICY = (
    f"default-src 'none'; style-src {_hash_source(_STYLE)}; script-src {_hash_source(_SCRIPT)}; "
    "img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def _visible(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return wording.visible(value)
    return "" if value is None else value


def link(path: str, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "", False)})
    return f"{path}?{given}" if given else path


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_visible,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals.update(style=Markup(_STYLE), script=Markup(_SCRIPT), link=link)
_templates.filters.update(wording.FILTERS)


def render(request: Request, template: str, status: int = HTTPStatus.OK, /, **values: Any) -> HTMLResponse:
    caller = getattr(request.state, "caller", None)
    shared = {
        "who": caller,
        "can": {scope.value: caller is not None and caller.scope.includes(scope) for scope in Scope},
        "csrf": form_token(request.cookies.get(SESSION_COOKIE, "")),
        "path": request.scope["path"],
        "here": _address_of(request),
    }
    return HTMLResponse(_templates.get_template(template).render(shared | values), status)


def go_to(address: str) -> RedirectResponse:
    """Only within the dashboard, whatever a form or a link has asked for."""
    is_local = address.startswith("/") and not address.startswith(("//", "/\\")) and address.isprintable()
    return RedirectResponse(address if is_local else "/", HTTPStatus.SEE_OTHER)


def error_page(request: Request, status: HTTPStatus, message: str) -> Response:
    if status is HTTPStatus.UNAUTHORIZED:
        wanted = _address_of(request) if request.method == "GET" and request.scope["path"] != "/" else None
        return go_to(link(SIGN_IN, back=wanted))
    return render(request, "error.html", status, status=status, message=message)


def _address_of(request: Request) -> str:
    query = request.scope["query_string"].decode("latin-1")
    return str(request.scope["path"]) + (f"?{query}" if query else "")
