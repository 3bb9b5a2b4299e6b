"""A crawl's cookies, kept as text between its batches."""

import json
from http.cookiejar import Cookie

import httpx

MAX_COOKIES = 180  # as many as Chromium keeps for a site
MAX_COOKIE_BYTES = 4096


def load_cookies(text: str | None) -> httpx.Cookies:
    cookies = httpx.Cookies()
    for fields in json.loads(text or "[]"):
        cookies.jar.set_cookie(Cookie(**fields, rest={}))
    return cookies


def dump_cookies(cookies: httpx.Cookies) -> str:
    kept = [
        cookie for cookie in cookies.jar if len(cookie.name) + len(cookie.value or "") <= MAX_COOKIE_BYTES
    ]
    fields = [{name: value for name, value in vars(cookie).items() if name != "_rest"} for cookie in kept]
    return json.dumps(fields[:MAX_COOKIES])
