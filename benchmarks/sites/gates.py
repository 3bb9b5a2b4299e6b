"""What stands before a site's pages: gates that a button opens, and refusals that nothing does."""

import random
from collections.abc import Callable
from enum import Enum
from html import escape
from urllib.parse import parse_qsl, quote

from benchmarks.sites.messages import Request, Response, document, redirect

Barrier = Callable[[Request], Response | None]
"""Answers in the page's place, or lets the request through."""


class Gate(Enum):
    FORM = "form"
    SCRIPT = "script"
    LINK = "link"
    COOKIE_WALL = "cookie wall"


_AGE_BUTTONS = ("I am 18 or older", "I am 18", "Yes, I am over 18", "Enter", "I'm 18+, enter", "Yes")
_COOKIE_BUTTONS = ("Accept all", "Accept cookies", "I agree", "Allow all cookies", "Accept and continue")


def gate(kind: Gate, chance: random.Random, site_title: str, head: str, leave_url: str) -> Barrier:
    cookie = chance.choice(["verified=1", "av=yes", "consent=true", "ok=1"])
    door = chance.choice(["/verify", "/enter", "/gate/confirm", "/session.php"])
    button = chance.choice(_COOKIE_BUTTONS if kind is Gate.COOKIE_WALL else _AGE_BUTTONS)
    own_address = kind is Gate.COOKIE_WALL or chance.random() < 0.3
    notice = (
        "<h2>We value your privacy</h2><p>We and our partners use cookies. Accept them to continue.</p>"
        if kind is Gate.COOKIE_WALL
        else "<h2>Age verification</h2><p>You must be 18 or older to enter this site. Are you over 18?</p>"
    )

    def question(back: str) -> Response:
        if kind is Gate.LINK:
            control = f'<a class="btn" href="{door}?next={quote(back, safe="")}">{button}</a>'
        elif kind is Gate.SCRIPT:
            control = (
                f'<button id="go" data-next="{escape(back)}">{button}</button><script>'
                f"document.getElementById('go').onclick=(e)=>{{document.cookie='{cookie}; path=/';"
                "location.replace(e.target.dataset.next)}</script>"
            )
        else:
            control = (
                f'<form method="post" action="{door}">'
                f'<input type="hidden" name="next" value="{escape(back)}">'
                f'<button type="submit" name="answer" value="yes">{button}</button></form>'
            )
        body = (
            f'<div class="modal"><h1>{site_title}</h1>{notice}{control}<a href="{leave_url}">Leave</a></div>'
        )
        return Response(document(site_title, body, head))

    def barrier(request: Request) -> Response | None:
        if request.path == door:
            form = dict(parse_qsl(request.body))
            if kind is Gate.LINK or (request.method == "POST" and form.get("answer") == "yes"):
                return redirect((form or request.query).get("next", "/"), 303, cookie)
            return question("/")
        if request.path == "/welcome":
            return question(request.query.get("next", "/"))
        if cookie in request.cookies:
            return None
        if own_address:
            return redirect(f"/welcome?next={quote(request.target, safe='')}")
        return question(request.target)

    return barrier


def forbidden(_: Request) -> Response:
    return Response(document("403 Forbidden", "<h1>403 Forbidden</h1><hr><center>nginx</center>"), status=403)


def challenge(status: int) -> Barrier:
    body = (
        "<h1>Checking your browser</h1><p>Verify you are human by completing the action below.</p>"
        '<form id="challenge-form" method="post"><div class="cf-turnstile"></div></form>'
        "<noscript>Enable JavaScript and cookies to continue</noscript>"
    )
    headers = {"cf-mitigated": "challenge"} if status != 200 else {}
    return lambda _: Response(document("Just a moment...", body), status=status, headers=headers)


def sign_in(site_title: str, head: str) -> Barrier:
    form = (
        f'<h1>{site_title}</h1><p>Members only. Sign in to continue.</p><form method="post" action="/login">'
        '<input name="user" placeholder="Email"><input type="password" name="password">'
        "<button>Sign in</button></form>"
    )
    page = Response(document(f"Sign in | {site_title}", form, head))
    return lambda request: page if request.path == "/login" else redirect("/login")
