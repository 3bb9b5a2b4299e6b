"""Turning a template into a reply. Whatever a page shows is escaped, and nothing is loaded into it."""

import base64
import hashlib
import secrets
from functools import partial
from http import HTTPStatus
from importlib.resources import files
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from pixsieve.api.gate import SESSION_COOKIE, SIGN_IN, SIGN_OUT
from pixsieve.api.scopes import Scope
from pixsieve.api.sizes import USUAL_LIMIT
from pixsieve.dashboard import wording
from pixsieve.dashboard.addresses import address_of, go_to, link
from pixsieve.dashboard.forgery import form_token
from pixsieve.dashboard.forms.refusals import PageAgain, Refusal, for_a_page, refusal_of
from pixsieve.dashboard.forms.sending import Interruption, receipt_for
from store.names.international import readable

# Both stand in every page, so the sign-in page needs no open route for them.
_STYLE, _SCRIPT = (
    "\n".join(files(__package__).joinpath(name).read_text("utf-8") for name in names)
    for names in (("style.css", "forms.css"), ("script.js", "live.js", "copy.js"))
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


def _readable(name: str) -> Markup:
    """An international name beside its ASCII form, which stays because another name may look the same."""
    ascii_form, own_form = (wording.visible(form) for form in (name, readable(name)))
    beside = Markup(' <span class="international">({})</span>').format(own_form)
    return escape(ascii_form) + (beside if own_form != ascii_form else "")


def _exact(value: object) -> Markup:
    """For a field's value, which must come back as it is."""
    return escape("" if value is None else value)


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_visible,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals.update(
    style=Markup(_STYLE), script=Markup(_SCRIPT), link=link, once=partial(secrets.token_hex, 12)
)
_templates.filters.update(wording.FILTERS, exact=_exact, readable=_readable)


def render(request: Request, template: str, status: int = HTTPStatus.OK, /, **values: Any) -> HTMLResponse:
    caller = getattr(request.state, "caller", None)
    shared = {
        "who": caller,
        "can": {scope.value: caller is not None and caller.scope.includes(scope) for scope in Scope},
        "csrf": form_token(request.cookies.get(SESSION_COOKIE, "")),
        "path": request.scope["path"],
        "here": address_of(request),
        "came_from": back if (back := request.query_params.get("back", "")).startswith("/review") else "",
        "seen": getattr(request.state, "seen", None),
        "receipt": receipt_for(request) if status < HTTPStatus.BAD_REQUEST else None,
        "refusal": getattr(request.state, "refusal", None) or Refusal({}, ""),
    }
    return HTMLResponse(_templates.get_template(template).render(shared | values), status)


def error_page(request: Request, error: Exception, status: HTTPStatus, message: str) -> Response:
    if isinstance(error, Interruption):
        return error.reply
    if status is HTTPStatus.UNAUTHORIZED:
        return _to_sign_in(request)
    typed, message = getattr(request.state, "typed", {}), for_a_page(message)
    if "page" in typed:
        return PageAgain(refusal_of(error, message, typed), status)
    if isinstance(error, RequestValidationError) and request.method == "GET":
        message = "This address is not one that the dashboard made. It may have been cut short."
    was_sent = request.method == "POST"
    return render(request, "error.html", status, status=status, message=message, was_sent=was_sent)


def _to_sign_in(request: Request) -> Response:
    path, size = request.scope["path"], int(request.headers.get("content-length", 0))
    if request.method == "POST" and path != SIGN_OUT and size <= USUAL_LIMIT.size:
        # The browser sends the form on to the sign-in page, which keeps it. The gate has read none of it.
        return RedirectResponse(SIGN_IN, HTTPStatus.TEMPORARY_REDIRECT)
    return go_to(link(SIGN_IN, back=None if path in ("/", SIGN_OUT) else address_of(request)))
