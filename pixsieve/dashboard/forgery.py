"""Refusing forms that another site made a signed-in browser send."""

import hmac

from fastapi import Request

from pixsieve.api.errors import Forbidden
from pixsieve.api.gate import SESSION_COOKIE, SIGN_IN
from pixsieve.dashboard.forms.refusals import keep_typed

FIELD = "csrf"
SIGN_IN_COOKIE = "pixsieve_sign_in"
"""It opens nothing. The sign-in form's token rests on it, and so stays good when the session changes."""


def form_token(cookie: str) -> str:
    """Only a page of ours can hold it, since no other site can read the cookie."""
    return hmac.new(cookie.encode(), b"form", "sha256").hexdigest()


async def refuse_forgery(request: Request) -> None:
    at_sign_in = request.scope["path"] == SIGN_IN
    # A browser never adds a bearer token by itself, so such a request cannot be forged.
    if request.method in ("GET", "HEAD") or not (at_sign_in or getattr(request.state, "by_cookie", False)):
        return
    form, site = await request.form(), request.headers.get("sec-fetch-site", "none")
    only_to_keep = at_sign_in and "page" in form
    cookie = request.cookies.get(SIGN_IN_COOKIE if at_sign_in and not only_to_keep else SESSION_COOKIE)
    fits = cookie and hmac.compare_digest(ascii(str(form.get(FIELD, ""))), ascii(form_token(cookie)))
    if (site == "none" and fits) or (site == "same-origin" and (fits or only_to_keep)):
        return
    if site != "same-origin":
        raise Forbidden("This form is out of date, or came from another site. Load its page again.")
    await keep_typed(request)  # it is ours, from before the person signed in again
    raise Forbidden("This form was out of date, so nothing was done. Send it again.")
