"""What becomes of each request that a page makes, and of its reply. Pure decisions."""

import re
from collections.abc import Iterable, Mapping
from enum import Enum, auto

from store.names.urls import Url
from worker.discovery.links import page_link

_READS = ("GET", "HEAD", "OPTIONS")
_NEEDED = frozenset({"Document", "Script", "Stylesheet", "XHR", "Fetch", "Preflight", "Other"})
"""Of the DevTools resource types. Fonts, media, beacons and prefetches show no picture."""
_CAPTCHA = re.compile(
    r"//(?:[^/]*\.)?(?:challenges\.cloudflare\.com|hcaptcha\.com|recaptcha\.net|captcha-delivery\.com)[/:]"
    r"|/recaptcha/|/cdn-cgi/challenge-platform/|/\.within\.website/"
)
_STREAM = re.compile(r"\A[^?]*(?:\.(?:m3u8|mpd|m4s|mp[34]|webm)|/favicon\.ico)(?:\?|\Z)", re.I)
_STATIC = re.compile(r"\A[^?]*\.(?:m?js|css|wasm)(?:\?|\Z)", re.I)
_OUR_HEADERS = re.compile(
    r"host|user-agent|accept-encoding|connection|content-length|transfer-encoding|if-.*|sec-ch-.*|proxy-.*",
    re.I,
)
# About the transfer, which is over, or about a network and processes that the browser does not have.
_SPENT_HEADERS = re.compile(
    r"content-(?:encoding|length|security-policy.*)|transfer-encoding|connection|keep-alive|cache-control|pragma"
    r"|expires|vary|strict-transport-security|alt-svc|nel|report.*|cross-origin-(?:opener|embedder)-policy"
    r"|origin-agent-cluster|document-isolation-policy",
    re.I,
)
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.A)


class Handling(Enum):
    FETCH = auto()
    NOTE_IMAGE = auto()
    """Note the address and answer with a blank: the picture is fetched once, by whoever classifies it."""
    STAY = auto()
    """Answer a navigation so that the page stays where it is."""
    DROP = auto()


def handling(kind: str, method: str, url: Url, *, top: bool, on_site: bool, pressed: bool) -> Handling:
    """`top`: it would replace the page. `pressed`: we have pressed a button, which may post its form."""
    if kind == "Image":
        return Handling.NOTE_IMAGE
    if kind == "Document":
        sends_our_answer = method == "POST" and pressed and on_site
        allowed = (method == "GET" or sends_our_answer) and page_link(url) and (on_site or not top)
        return Handling.FETCH if allowed and not _CAPTCHA.search(url.href) else Handling.STAY
    wanted = kind in _NEEDED and (method in _READS or method == "POST")  # APIs are often read by POST
    return (
        Handling.FETCH
        if wanted and not (_CAPTCHA.search(url.href) or _STREAM.match(url.path))
        else Handling.DROP
    )


def is_static(method: str, url: Url) -> bool:
    """Whether the reply may serve the site's other pages too."""
    return method == "GET" and _STATIC.match(url.path) is not None


def headers_to_send(headers: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value for name, value in headers.items() if not _OUR_HEADERS.fullmatch(name) and value.isascii()
    }


def headers_to_show(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [
        (name, value)
        for name, value in headers
        if _TOKEN.fullmatch(name) and not _SPENT_HEADERS.fullmatch(name) and value.isprintable()
    ]
