"""Between headers and httpx's jar, so that a server gets back exactly the bytes that it set."""

import re

import httpx

from worker.fetch.web.cookies import MAX_COOKIE_BYTES, MAX_COOKIES

# The jar holds text. This codec has a character for every byte, and makes white space of no byte of UTF-8.
_BYTES_AS_TEXT = "cp437"
_CONTROL = re.compile(rb"[\0-\x08\x0a-\x1f\x7f]")
_ATTRIBUTE = re.compile(
    rb"\s*+(?:(?:domain|path|expires)\s*+=\s*+\S.*|max-age\s*+=\s*+-?\d{1,12}\s*|secure\b.*)", re.I
)


def send_cookies(cookies: httpx.Cookies, request: httpx.Request) -> None:
    request.headers.encoding = _BYTES_AS_TEXT
    cookies.set_cookie_header(request)


def keep_cookies(cookies: httpx.Cookies, response: httpx.Response) -> None:
    """The jar would drop a cookie for one malformed attribute, where a browser drops just the attribute."""
    fields = []
    for name, value in response.headers.raw:
        pair, *attributes = value.split(b";") if name == b"set-cookie" else [b""]
        if pair and len(pair) <= MAX_COOKIE_BYTES and not _CONTROL.search(pair):
            fields.append(
                (name, b";".join([pair.removeprefix(b"="), *filter(_ATTRIBUTE.fullmatch, attributes)]))
            )
    tidied = httpx.Response(response.status_code, headers=fields[:MAX_COOKIES], request=response.request)
    tidied.headers.encoding = _BYTES_AS_TEXT
    cookies.extract_cookies(tidied)
