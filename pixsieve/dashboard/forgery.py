"""Refusing forms that another site made a signed-in browser send."""

import hmac

from fastapi import Request

from pixsieve.api.errors import Forbidden
from pixsieve.api.gate import SESSION_COOKIE, SIGN_IN

FIELD = "csrf"


def form_token(cookie: str) -> str:
    """Only a page of ours can hold it, since no other site can read the cookie."""
    return hmac.new(cookie.encode(), b"form", "sha256").hexdigest()


async def refuse_forgery(request: Request) -> None:
    # A browser never adds a bearer token by itself, so such a request cannot be forged.
    by_browser = getattr(request.state, "by_cookie", False) or request.scope["path"] == SIGN_IN
    if request.method in ("GET", "HEAD") or not by_browser:
        return
    cookie, sent = request.cookies.get(SESSION_COOKIE), str((await request.form()).get(FIELD, ""))
    from_elsewhere = request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
    if from_elsewhere or not cookie or not hmac.compare_digest(ascii(sent), ascii(form_token(cookie))):
        raise Forbidden("This form is out of date, or came from another site. Load its page again.")
